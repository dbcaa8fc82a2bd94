include(../../cuda/kernels.cmake)
if(NOT TARGET surefoot_cuda_images)
  return()
endif()

surefoot_backend(cuda USES surefoot_gpu_engine surefoot_cuda_images SOURCES
  ../../cuda/kernel_choice.cpp api.cpp card.cpp commands.cpp driver.cpp modules.cpp)
target_include_directories(surefoot-cuda SYSTEM PRIVATE ${SUREFOOT_CUDA_INCLUDE_DIR})
add_dependencies(surefoot_modules surefoot-cuda)
