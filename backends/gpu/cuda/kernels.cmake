# Compiles the kernels with nvcc, and embeds them as the object library surefoot_cuda_images. Where it cannot, it says
# why and makes no such target.

set(SUREFOOT_CUDA_ARCHITECTURES all CACHE STRING
    "all; native, for this machine's cards or else for an H100; none; or a list such as 75;86")
set(SUREFOOT_CUDA_KERNELS_FROM "" CACHE PATH "Another build folder, whose compiled CUDA kernels this one takes")

if(NOT SUREFOOT_CUDA_ARCHITECTURES OR SUREFOOT_CUDA_ARCHITECTURES STREQUAL none)
  message(STATUS "The CUDA back end is left out: SUREFOOT_CUDA_ARCHITECTURES names none")
  return()
endif()
if(NOT SUREFOOT_NVCC AND EXISTS "$ENV{SUREFOOT_NVCC}")
  set(SUREFOOT_NVCC $ENV{SUREFOOT_NVCC} CACHE FILEPATH "NVIDIA's compiler" FORCE)
endif()
find_program(SUREFOOT_NVCC nvcc PATHS /usr/local/cuda/bin ENV CUDA_PATH PATH_SUFFIXES bin NO_CMAKE_FIND_ROOT_PATH)
if(NOT SUREFOOT_NVCC)
  message(STATUS "The CUDA back end is left out: it needs nvcc, which is not on PATH and which SUREFOOT_NVCC does not name")
  return()
endif()
execute_process(COMMAND ${SUREFOOT_NVCC} --version OUTPUT_VARIABLE about COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release (([0-9]+)[.0-9]*)" about "${about}")
set(toolkit ${CMAKE_MATCH_2})
if(CMAKE_MATCH_1 VERSION_LESS 12.3)
  message(STATUS "The CUDA back end is left out: it needs nvcc 12.3 or later, and ${SUREFOOT_NVCC} is ${CMAKE_MATCH_1}")
  return()
endif()

file(REAL_PATH ${SUREFOOT_NVCC} tools)
cmake_path(GET tools PARENT_PATH tools)
find_program(bin2c bin2c HINTS ${tools} REQUIRED NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
find_path(SUREFOOT_CUDA_INCLUDE_DIR cuda.h REQUIRED NO_CMAKE_FIND_ROOT_PATH
          HINTS ${tools}/../include ${tools}/../targets/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux/include)

execute_process(COMMAND ${SUREFOOT_NVCC} --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" known "${known}")
set(architectures ${SUREFOOT_CUDA_ARCHITECTURES})
if(architectures STREQUAL native)
  execute_process(COMMAND ${tools}/__nvcc_device_query OUTPUT_VARIABLE cards RESULT_VARIABLE has_none ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" architectures "${cards}")
  if(has_none)
    set(architectures 90)
  endif()
endif()
foreach(architecture IN LISTS architectures)
  if(NOT architecture IN_LIST known OR architecture LESS 60)
    if(NOT SUREFOOT_CUDA_ARCHITECTURES MATCHES "^(all|native)$")
      message(FATAL_ERROR "SUREFOOT_CUDA_ARCHITECTURES has ${architecture}, which is below 60 or unknown to ${SUREFOOT_NVCC}")
    endif()
    # Pascal to Blackwell. The chips between these run the code of the one before.
    list(JOIN known "|" pattern)
    set(architectures 60 61 70 75 80 86 90 100 120)
    list(FILTER architectures INCLUDE REGEX "^(${pattern})$")
    break()
  endif()
endforeach()
list(REMOVE_DUPLICATES architectures)
list(SORT architectures COMPARE NATURAL)

# The kernels use nothing newer than Hopper's, so its PTX serves every later chip.
set(ptx "")
set(options "")
foreach(architecture IN LISTS architectures)
  list(APPEND options -gencode=arch=compute_${architecture},code=sm_${architecture})
  if(NOT ptx OR architecture LESS_EQUAL 90)
    set(ptx ${architecture})
  endif()
endforeach()
list(APPEND options -gencode=arch=compute_${ptx},code=compute_${ptx} -Wno-deprecated-gpu-targets -Xfatbin=-compress-all
  -std=c++20 --expt-relaxed-constexpr -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  -I${PROJECT_SOURCE_DIR}/backends -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
  "-DSUREFOOT_CUDA_PRIMITIVES=<gpu/cuda/primitives.h>")
if(SUREFOOT_WARNINGS_AS_ERRORS)
  list(APPEND options --Werror=all-warnings -Xptxas=--warning-as-error)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND options -ccbin=${CMAKE_CXX_COMPILER})
endif()

set(sources attention flash_attention matmul matvec prepare rows shortlist tensor_matmul tensor_ops)
list(TRANSFORM sources REPLACE "(.+)" "${CMAKE_CURRENT_LIST_DIR}/\\1.cu" OUTPUT_VARIABLE paths)
set_property(GLOBAL PROPERTY SUREFOOT_CUDA_SOURCES ${paths})
set_property(GLOBAL PROPERTY SUREFOOT_CUDA_PTX ${ptx})

if(SUREFOOT_CUDA_KERNELS_FROM)
  set(embedded ${SUREFOOT_CUDA_KERNELS_FROM}/cuda/images.cpp)
else()
  set(folder ${PROJECT_BINARY_DIR}/cuda)
  set(embedded ${folder}/images.cpp)
  set(includes "")
  set(entries "")
  foreach(name path IN ZIP_LISTS sources paths)
    add_custom_command(OUTPUT ${folder}/${name}.inc BYPRODUCTS ${folder}/${name}.fatbin
      COMMAND ${SUREFOOT_NVCC} ${options} -fatbin ${path} -MD -MF ${name}.d -MT ${folder}/${name}.inc -o ${name}.fatbin
      COMMAND ${bin2c} --const --static --type longlong --name ${name}_image ${name}.fatbin > ${name}.inc
      WORKING_DIRECTORY ${folder} DEPENDS ${path} DEPFILE ${folder}/${name}.d
      COMMENT "Compiling the CUDA kernels of ${name}.cu" VERBATIM)
    list(APPEND embedded ${folder}/${name}.inc)
    string(APPEND includes "#include \"${name}.inc\"\n")
    string(APPEND entries "    {\"${name}\", ${name}_image},\n")
  endforeach()
  list(JOIN architectures ", " listed)
  message(STATUS "CUDA ${toolkit}: machine code for ${listed}, and PTX for ${ptx} and later")
  file(CONFIGURE OUTPUT ${folder}/images.cpp CONTENT [[
#include "gpu/drivers/cuda/images.h"

@includes@
namespace surefoot::gpu::cuda {

constexpr int kMachineCode[] = {@listed@};
constexpr Image kImages[] = {
@entries@};

Built built() { return {@toolkit@, kMachineCode, @ptx@, kImages}; }

}  // namespace surefoot::gpu::cuda
]] @ONLY)
endif()

add_library(surefoot_cuda_images OBJECT ${embedded})
target_include_directories(surefoot_cuda_images PRIVATE ${PROJECT_SOURCE_DIR}/backends)
set_target_properties(surefoot_cuda_images PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
