if(NOT SUREFOOT_GLSLC OR NOT SUREFOOT_vulkan_INCLUDE_DIR)
  message(STATUS "The Vulkan back end is left out: it needs glslc and Vulkan's headers")
  return()
endif()

surefoot_backend(vulkan USES surefoot_gpu_engine surefoot_shader_choice SOURCES
  ${spirv_sources} adapter.cpp buffer.cpp commands.cpp driver.cpp loader.cpp logical_device.cpp pipeline.cpp)
target_include_directories(surefoot-vulkan SYSTEM PRIVATE ${SUREFOOT_vulkan_INCLUDE_DIR})
if(has_cooperative_matrix)
  target_compile_definitions(surefoot-vulkan PRIVATE SUREFOOT_COOPERATIVE_MATRIX)
endif()
add_dependencies(surefoot-vulkan surefoot_shaders)
add_dependencies(surefoot_modules surefoot-vulkan)
