# One engine, and a module for each driver that it runs over.
add_library(surefoot_gpu_engine OBJECT
  cache.cpp context.cpp device.cpp kernel_store.cpp matrix_layout.cpp plan.cpp program.cpp recording.cpp
  runner.cpp step_tables.cpp transfer.cpp weight.cpp
  ops/attention.cpp ops/linear.cpp ops/lowering.cpp ops/rowwise.cpp ops/tensor_ops.cpp)
target_link_libraries(surefoot_gpu_engine PUBLIC surefoot_backend_common)

find_program(SUREFOOT_GLSLC glslc)
find_path(SUREFOOT_vulkan_INCLUDE_DIR vulkan/vulkan_core.h)
if(NOT SUREFOOT_GLSLC OR NOT SUREFOOT_vulkan_INCLUDE_DIR)
  message(STATUS "The Vulkan back end is left out: it needs glslc and Vulkan's headers")
  return()
endif()

include(shaders/shaders.cmake)
add_custom_target(surefoot_shaders DEPENDS ${spirv_sources})
surefoot_backend(vulkan USES surefoot_gpu_engine SOURCES
  ${spirv_sources}
  drivers/vulkan/adapter.cpp drivers/vulkan/buffer.cpp drivers/vulkan/commands.cpp drivers/vulkan/driver.cpp
  drivers/vulkan/loader.cpp drivers/vulkan/logical_device.cpp drivers/vulkan/pipeline.cpp)
target_include_directories(surefoot-vulkan SYSTEM PRIVATE ${SUREFOOT_vulkan_INCLUDE_DIR})
if(has_cooperative_matrix)
  target_compile_definitions(surefoot-vulkan PRIVATE SUREFOOT_COOPERATIVE_MATRIX)
endif()
add_dependencies(surefoot-vulkan surefoot_shaders)
add_dependencies(surefoot_modules surefoot-vulkan)
