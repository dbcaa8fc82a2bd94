# One engine, two families of kernels, and a module for each driver.
add_library(surefoot_gpu_engine OBJECT
  cache.cpp context.cpp device.cpp driver_library.cpp kernel_store.cpp matrix_layout.cpp plan.cpp program.cpp
  recording.cpp runner.cpp step_tables.cpp transfer.cpp weight.cpp
  ops/attention.cpp ops/linear.cpp ops/lowering.cpp ops/rowwise.cpp ops/tensor_ops.cpp)
target_link_libraries(surefoot_gpu_engine PUBLIC surefoot_backend_common)

add_library(surefoot_shader_choice OBJECT shaders/kernel_choice.cpp)
target_link_libraries(surefoot_shader_choice PUBLIC surefoot_backend_common)

find_program(SUREFOOT_GLSLC glslc)
find_path(SUREFOOT_vulkan_INCLUDE_DIR vulkan/vulkan_core.h)
if(SUREFOOT_GLSLC)
  include(shaders/shaders.cmake)
endif()

add_subdirectory(drivers/cuda)
add_subdirectory(drivers/vulkan)
if(WIN32)
  add_subdirectory(drivers/d3d12)
endif()
