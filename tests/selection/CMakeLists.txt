add_library(mock_gpu MODULE mock_gpu.cpp)
set_target_properties(mock_gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(mock_gpu PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(mock_gpu PRIVATE surefoot_quant)
surefoot_export_only(mock_gpu sfp_*)

surefoot_test(selection SOURCES company_test.cpp contest_test.cpp failover_test.cpp placement_test.cpp worker_test.cpp
              USES surefoot_selection surefoot_tiny_model LABELS threaded)
target_compile_definitions(test_selection PRIVATE SUREFOOT_MOCK_GPU="$<TARGET_FILE:mock_gpu>")
add_dependencies(test_selection surefoot_modules mock_gpu)
