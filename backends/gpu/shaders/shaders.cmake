# The list of shaders. The target surefoot_shaders compiles each to SPIR-V in `spirv_folder`. `spirv_sources` are the
# files that embed them, and `base_shaders` the names of those with a base variant.

set(shader_folder ${CMAKE_CURRENT_LIST_DIR})
set(spirv_folder ${PROJECT_BINARY_DIR}/shaders)
set(glslc ${SUREFOOT_GLSLC} --target-env=vulkan1.1 -Werror)
file(MAKE_DIRECTORY ${spirv_folder})
set(spirv_sources ${spirv_folder}/spirv.cpp)
set(spirv_arrays "")
set(spirv_entries "")
set(base_shaders "")

# A variant of NAME.comp, or of SOURCE, for each of VARIANTS: "base", or features with dots between. The source sees
# each feature as a macro. Drivers optimise for themselves, and do it better with the constants known, so glslc does not.
function(surefoot_shader name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE" "VARIANTS;DEFINES")
  if(NOT arg_SOURCE)
    set(arg_SOURCE ${name}.comp)
  endif()
  foreach(variant IN LISTS arg_VARIANTS)
    set(output ${spirv_folder}/${name})
    set(features 0)
    set(defines ${arg_DEFINES})
    if(variant STREQUAL base)
      list(APPEND base_shaders ${name})
    else()
      string(APPEND output .${variant})
      string(TOUPPER ${variant} macros)
      string(REPLACE "." ";" macros ${macros})
      list(APPEND defines ${macros})
      list(JOIN macros " | SFP_FEATURE_" features)
      string(PREPEND features SFP_FEATURE_)
    endif()
    list(TRANSFORM defines PREPEND -D)
    add_custom_command(OUTPUT ${output}.spv ${output}.inc
      COMMAND ${glslc} ${defines} ${shader_folder}/${arg_SOURCE} -MD -MF ${output}.d -o ${output}.spv
      COMMAND ${glslc} ${defines} ${shader_folder}/${arg_SOURCE} -mfmt=c -o ${output}.inc
      DEPENDS ${shader_folder}/${arg_SOURCE} DEPFILE ${output}.d COMMENT "Compiling the shader ${name}, ${variant}" VERBATIM)
    string(MAKE_C_IDENTIFIER ${name}_${variant} array)
    list(APPEND spirv_sources ${output}.inc)
    string(APPEND spirv_arrays "constexpr uint32_t ${array}[] =\n#include \"${output}.inc\"\n;\n")
    string(APPEND spirv_entries "    {\"${name}\", ${features}, ${array}},\n")
  endforeach()
  return(PROPAGATE spirv_sources spirv_arrays spirv_entries base_shaders)
endfunction()

surefoot_shader(attention VARIANTS base subgroups)
surefoot_shader(binary VARIANTS base)
surefoot_shader(embed VARIANTS base)
surefoot_shader(gate VARIANTS base)
surefoot_shader(kv_write VARIANTS base)
surefoot_shader(layer_norm VARIANTS base subgroups)
surefoot_shader(matmul VARIANTS base integer_dot fp16)
surefoot_shader(matvec VARIANTS base subgroups integer_dot integer_dot.subgroups)
surefoot_shader(merge VARIANTS base)
surefoot_shader(normalize VARIANTS base subgroups)
surefoot_shader(prepare VARIANTS base subgroups integer_dot integer_dot.subgroups fp16 fp16.subgroups)
surefoot_shader(product_dots VARIANTS base)
surefoot_shader(product_tiles VARIANTS base)
surefoot_shader(rms_norm VARIANTS base subgroups)
surefoot_shader(rope VARIANTS base)
surefoot_shader(select VARIANTS base)
surefoot_shader(taps VARIANTS base)

execute_process(COMMAND ${glslc} -DFP16 ${shader_folder}/matmul_cooperative.comp -o -
                RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(SUREFOOT_vulkan_INCLUDE_DIR)
  file(STRINGS ${SUREFOOT_vulkan_INCLUDE_DIR}/vulkan/vulkan_core.h declared REGEX "define VK_KHR_cooperative_matrix ")
endif()
if(declared AND NOT refused)
  set(has_cooperative_matrix TRUE)
  surefoot_shader(matmul SOURCE matmul_cooperative.comp VARIANTS cooperative_matrix DEFINES FP16)
else()
  message(STATUS "Cooperative matrices are left out: glslc or Vulkan's headers are too old for them")
endif()

file(CONFIGURE OUTPUT ${spirv_folder}/spirv.cpp CONTENT [[
#include "gpu/drivers/vulkan/spirv.h"

#include "surefoot/plugin.h"

namespace surefoot::gpu::vulkan {
namespace embedded {

@spirv_arrays@
constexpr Spirv kAll[] = {
@spirv_entries@};

}  // namespace embedded

std::span<const Spirv> all_spirv() { return embedded::kAll; }

}  // namespace surefoot::gpu::vulkan
]] @ONLY)
add_custom_target(surefoot_shaders DEPENDS ${spirv_sources})
