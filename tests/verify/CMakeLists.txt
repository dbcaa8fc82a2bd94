add_library(spoiled_backend MODULE spoiled_backend.cpp)
target_link_libraries(spoiled_backend PRIVATE surefoot_base)
set_target_properties(spoiled_backend PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(spoiled_backend PRIVATE REFERENCE_MODULE="$<TARGET_FILE:surefoot-reference>")

surefoot_test(verify SOURCES tolerance_test.cpp verify_test.cpp USES surefoot_verify surefoot surefoot_tiny_model)
target_compile_definitions(test_verify PRIVATE SPOILED_MODULE="$<TARGET_FILE:spoiled_backend>")
add_dependencies(test_verify spoiled_backend)

surefoot_fuzzer(trace SOURCES trace_fuzzer.cpp USES surefoot_verify)
