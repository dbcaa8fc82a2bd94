if(WIN32)
  surefoot_test(base SOURCES file_system_test.cpp windows_test.cpp)
  return()
endif()

add_library(base_test_module MODULE module.cpp)
target_link_libraries(base_test_module PRIVATE surefoot_base)
set_target_properties(base_test_module PROPERTIES PREFIX "" OUTPUT_NAME surefoot-example
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
surefoot_export_only(base_test_module "example_*")

surefoot_test(base SOURCES file_system_test.cpp file_test.cpp system_test.cpp)
target_compile_definitions(test_base PRIVATE SUREFOOT_TEST_MODULE_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(test_base base_test_module)
