# One engine, two families of kernels, and a module for each driver.
add_library(surefoot_gpu_engine OBJECT
  cache.cpp context.cpp device.cpp kernel_store.cpp matrix_layout.cpp plan.cpp program.cpp recording.cpp
  runner.cpp step_tables.cpp transfer.cpp weight.cpp
  ops/attention.cpp ops/linear.cpp ops/lowering.cpp ops/rowwise.cpp ops/tensor_ops.cpp)
target_link_libraries(surefoot_gpu_engine PUBLIC surefoot_backend_common)

add_library(surefoot_shader_choice OBJECT shaders/kernel_choice.cpp)
target_link_libraries(surefoot_shader_choice PUBLIC surefoot_backend_common)

add_subdirectory(drivers/cuda)
add_subdirectory(drivers/vulkan)
