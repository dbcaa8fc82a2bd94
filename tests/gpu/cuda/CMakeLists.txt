# A stand-in for NVIDIA's driver, which runs the kernels' own sources on the processor.
if(NOT TARGET surefoot-cuda OR WIN32 OR SUREFOOT_CUDA_KERNELS_FROM)
  return()
endif()
find_package(Boost REQUIRED COMPONENTS context)

add_library(cuda_stand_in_core OBJECT block.cpp device_api.cpp memory.cpp settings.cpp twins.cpp work_api.cpp)
target_include_directories(cuda_stand_in_core PUBLIC
  ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/backends ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_stand_in_core SYSTEM PUBLIC ${SUREFOOT_CUDA_INCLUDE_DIR})
target_compile_definitions(cuda_stand_in_core PUBLIC SUREFOOT_CUDA_PRIMITIVES="gpu/cuda/twins.h")
get_property(ptx GLOBAL PROPERTY SUREFOOT_CUDA_PTX)
target_compile_definitions(cuda_stand_in_core PRIVATE SUREFOOT_CUDA_PTX=${ptx})
target_compile_options(cuda_stand_in_core PUBLIC -fno-strict-aliasing)
target_link_libraries(cuda_stand_in_core PUBLIC Boost::context Threads::Threads)
set_target_properties(cuda_stand_in_core PROPERTIES CXX_VISIBILITY_PRESET default)

get_property(kernels GLOBAL PROPERTY SUREFOOT_CUDA_SOURCES)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(cuda_stand_in MODULE ${kernels})
target_link_libraries(cuda_stand_in PRIVATE cuda_stand_in_core)
# GCC cannot see that matvec uses just the records that it has loaded.
target_compile_options(cuda_stand_in PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
set_target_properties(cuda_stand_in PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/cuda)
surefoot_export_only(cuda_stand_in "cu*")

surefoot_test(cuda_stand_in SOURCES stand_in_test.cpp USES cuda_stand_in_core)
