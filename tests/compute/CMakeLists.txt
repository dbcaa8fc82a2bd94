surefoot_test(compute SOURCES compute_test.cpp USES surefoot::surefoot LABELS threaded)
if(WIN32)
  return() # The other needs symbolic links.
endif()

add_library(failing_module MODULE failing_module.cpp)
target_include_directories(failing_module PRIVATE ${PROJECT_SOURCE_DIR}/include)

surefoot_test(compute_failures SOURCES failure_test.cpp USES surefoot_compute)
target_compile_definitions(test_compute_failures PRIVATE SUREFOOT_FAILING_MODULE="$<TARGET_FILE:failing_module>")
add_dependencies(test_compute_failures failing_module surefoot_modules)
