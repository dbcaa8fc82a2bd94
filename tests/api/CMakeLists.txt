add_library(surefoot_tiny_model STATIC tiny_model.cpp)
target_link_libraries(surefoot_tiny_model PUBLIC surefoot_test_support)

surefoot_test(api SOURCES chat_test.cpp model_test.cpp USES surefoot surefoot_tiny_model LABELS threaded)
