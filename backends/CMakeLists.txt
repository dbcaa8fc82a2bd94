# A back end sees plugin.h, base/ and quant/, and nothing else of the core.
add_library(surefoot_backend_common OBJECT common/entry.cpp common/host.cpp)
target_include_directories(surefoot_backend_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(surefoot_backend_common PUBLIC surefoot_quant)

add_custom_target(surefoot_modules)
add_dependencies(surefoot surefoot_modules)

# The module surefoot-NAME, which the library loads from its own folder.
function(surefoot_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(surefoot-${name} MODULE ${arg_SOURCES})
  set_target_properties(surefoot-${name} PROPERTIES PREFIX "")
  target_link_libraries(surefoot-${name} PRIVATE surefoot_backend_common ${arg_USES})
  surefoot_export_only(surefoot-${name} sfp_get_backend)
endfunction()

surefoot_backend(reference SOURCES reference/device.cpp reference/ops.cpp reference/tensor_ops.cpp)
add_dependencies(surefoot_modules surefoot-reference surefoot-worker)
add_subdirectory(cpu)
add_subdirectory(gpu)
