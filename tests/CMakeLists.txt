find_package(GTest REQUIRED)

# Most of a test's compile time goes on GoogleTest's headers.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)

add_library(surefoot_test_support STATIC support/gguf_writer.cpp support/support.cpp)
target_include_directories(surefoot_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(surefoot_test_support PRIVATE
  SUREFOOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SUREFOOT_MODULE_DIR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_link_libraries(surefoot_test_support PUBLIC surefoot_base GTest::gmock GTest::gtest_main)

if(WIN32)
  # What differs there. tests/windows runs these under Wine.
  add_subdirectory(base)
  add_subdirectory(audio)
  add_subdirectory(backends)
  add_subdirectory(compute)
  add_subdirectory(gpu)
  return()
endif()

add_subdirectory(base)
add_subdirectory(quant)
add_subdirectory(checkpoint)
add_subdirectory(cli)
add_subdirectory(text)
add_subdirectory(audio)
add_subdirectory(speech)
add_subdirectory(backends)
add_subdirectory(cpu)
add_subdirectory(compute)
add_subdirectory(api)
add_subdirectory(runtime)
add_subdirectory(verify)
add_subdirectory(selection)
add_subdirectory(tasks)
add_subdirectory(oracles)
add_subdirectory(gpu)
