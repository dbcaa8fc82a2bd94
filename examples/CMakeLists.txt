add_executable(example_chat_c chat.c)
target_link_libraries(example_chat_c PRIVATE surefoot::surefoot)

add_executable(example_chat_cpp chat.cpp)
target_link_libraries(example_chat_cpp PRIVATE surefoot::surefoot)

add_executable(example_broadcast broadcast.c)
target_link_libraries(example_broadcast PRIVATE surefoot::surefoot)

add_executable(example_transcribe transcribe.c)
target_link_libraries(example_transcribe PRIVATE surefoot::surefoot)
