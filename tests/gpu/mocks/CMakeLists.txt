# What the Python tests put under and beside the GPUs' modules. They skip where these are missing.
if(WIN32)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(CMAKE_SHARED_MODULE_PREFIX "")
  set(CMAKE_UNITY_BUILD OFF)
  if(MINGW AND TARGET surefoot-vulkan)
    add_library(faulty_vulkan MODULE faulty_icd.c profile.c trace.c)
    set_target_properties(faulty_vulkan PROPERTIES C_STANDARD 11)
    target_compile_definitions(faulty_vulkan PRIVATE VK_NO_PROTOTYPES)
    target_include_directories(faulty_vulkan SYSTEM PRIVATE ${SUREFOOT_vulkan_INCLUDE_DIR})
    target_link_libraries(faulty_vulkan PRIVATE Threads::Threads)
  endif()
  if(MINGW AND TARGET surefoot-d3d12)
    add_library(strict_d3d12 MODULE strict_d3d12.cpp)
  endif()
  return()
endif()

find_package(Vulkan QUIET)
if(NOT Vulkan_FOUND OR NOT Vulkan_GLSLC_EXECUTABLE)
  return()
endif()

add_library(faulty_icd MODULE faulty_icd.c profile.c trace.c)
set_target_properties(faulty_icd PROPERTIES C_STANDARD 11 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(faulty_icd PRIVATE VK_NO_PROTOTYPES)
target_link_libraries(faulty_icd PRIVATE Vulkan::Headers Threads::Threads ${CMAKE_DL_LIBS})
# The loader would unload it with each instance, and its counts are to last as long as the process.
target_link_options(faulty_icd PRIVATE LINKER:-z,nodelete)
file(GENERATE OUTPUT faulty_icd.json CONTENT
  [[{"file_format_version": "1.0.1", "ICD": {"library_path": "./$<TARGET_FILE_NAME:faulty_icd>", "api_version": "1.4.0"}}]])

add_library(overlay MODULE overlay.c)
set_target_properties(overlay PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Compiled while configuring, so that clang-tidy finds them without a build.
foreach(shader careless lanes)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shader}.comp)
  execute_process(COMMAND ${Vulkan_GLSLC_EXECUTABLE} --target-env=vulkan1.1 -mfmt=c ${shader}.comp -o -
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE spirv COMMAND_ERROR_IS_FATAL ANY)
  file(CONFIGURE OUTPUT ${shader}.inc CONTENT "${spirv}")
endforeach()
add_executable(careless careless.c)
target_include_directories(careless PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(careless PRIVATE Vulkan::Vulkan)
