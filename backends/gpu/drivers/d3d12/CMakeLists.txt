find_program(SUREFOOT_SPIRV_CROSS spirv-cross)
if(NOT SUREFOOT_GLSLC OR NOT SUREFOOT_SPIRV_CROSS)
  message(STATUS "The Direct3D 12 back end is left out: it needs glslc and spirv-cross")
  return()
endif()

set(hlsl_sources ${CMAKE_CURRENT_BINARY_DIR}/hlsl.cpp)
set(hlsl_arrays "")
set(hlsl_entries "")
foreach(name IN LISTS base_shaders)
  set(input ${spirv_folder}/${name}.spv)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${output}.hlsl ${output}.inc
    COMMAND ${CMAKE_COMMAND} -DSPIRV_CROSS=${SUREFOOT_SPIRV_CROSS} -DINPUT=${input} -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_hlsl.cmake
    DEPENDS ${input} prelude.hlsli embed_hlsl.cmake COMMENT "Turning the shader ${name} into HLSL" VERBATIM)
  list(APPEND hlsl_sources ${output}.inc)
  string(APPEND hlsl_arrays "constexpr char ${name}[] = {\n#include \"${output}.inc\"\n};\n")
  string(APPEND hlsl_entries "    {\"${name}\", {${name}, sizeof ${name}}},\n")
endforeach()

file(CONFIGURE OUTPUT hlsl.cpp CONTENT [[
#include "gpu/drivers/d3d12/hlsl.h"

namespace surefoot::gpu::d3d12 {
namespace embedded {

@hlsl_arrays@
constexpr Hlsl kAll[] = {
@hlsl_entries@};

}  // namespace embedded

std::span<const Hlsl> all_hlsl() { return embedded::kAll; }

}  // namespace surefoot::gpu::d3d12
]] @ONLY)

surefoot_backend(d3d12 USES surefoot_gpu_engine surefoot_shader_choice SOURCES
  ${hlsl_sources} adapter.cpp api.cpp buffer.cpp command_list.cpp commands.cpp driver.cpp pipeline.cpp shader_store.cpp)
if(MINGW)
  # Methods that return a structure do so as MSVC has it.
  target_compile_definitions(surefoot-d3d12 PRIVATE WIDL_EXPLICIT_AGGREGATE_RETURNS)
endif()
add_dependencies(surefoot-d3d12 surefoot_shaders)
add_dependencies(surefoot_modules surefoot-d3d12)
