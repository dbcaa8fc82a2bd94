cmake_minimum_required(VERSION 3.25)
project(surefoot VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Runs language models and Whisper inside desktop apps, on hardware that you have never seen")

option(SUREFOOT_BUILD_APPS "Build the command line" ${PROJECT_IS_TOP_LEVEL})
option(SUREFOOT_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(SUREFOOT_WARNINGS_AS_ERRORS "Stop at compiler warnings" OFF)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(src)
add_subdirectory(backends)
add_subdirectory(decoders)
if(SUREFOOT_BUILD_APPS)
  add_subdirectory(apps)
  add_subdirectory(benchmarks)
endif()
if(SUREFOOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
