add_library(surefoot_test_rig STATIC rig.cpp subjects.cpp)
target_link_libraries(surefoot_test_rig PUBLIC surefoot_devices surefoot_test_support)
add_dependencies(surefoot_test_rig surefoot_modules)

surefoot_test(conformance SOURCES conformance_test.cpp frame_ops_test.cpp joined_ops_test.cpp shortlist_test.cpp
              tensor_ops_test.cpp tolerances.cpp USES surefoot_test_rig ARGUMENTS --gtest_filter=-*vulkan*:*cuda*:*d3d12* LABELS threaded)
if(TARGET surefoot-vulkan)
  # Compiling shaders takes minutes for each variant, so tests/oracles has the others, and the other formats.
  foreach(variant base integer_dot_subgroups)
    add_test(NAME conformance_vulkan_${variant} COMMAND test_conformance --gtest_filter=*/vulkan_${variant})
    surefoot_on_lavapipe(conformance_vulkan_${variant})
    set_property(TEST conformance_vulkan_${variant} APPEND PROPERTY ENVIRONMENT "SUREFOOT_TEST_FORMATS=F16 Q4_1 Q6_K")
  endforeach()
endif()
if(TARGET surefoot-cuda)
  foreach(variant base integer_dot cooperative_matrix)
    add_test(NAME conformance_cuda_${variant} COMMAND test_conformance --gtest_filter=*/cuda_${variant})
    surefoot_on_cuda_stand_in(conformance_cuda_${variant})
  endforeach()
endif()

if(SUREFOOT_ARM64)
  return() # qemu runs each of its tiers: see tests/arm64.
endif()

# A tier that this machine may lack is built a second time, over portable twins of its instructions. Instrumented kernels
# are slow to compile, so the sanitizers get only the one of the two that will run.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(CheckCXXSourceRuns)
foreach(tier avx2 avxvnni avx512)
  string(REPLACE avx512 avx512vnni extension ${tier})
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${extension}\"); }" SUREFOOT_HOST_RUNS_${tier})
  if(SUREFOOT_HOST_RUNS_${tier} AND (tier STREQUAL avx2 OR CMAKE_BUILD_TYPE STREQUAL Sanitized))
    continue()
  endif()
  target_compile_options(surefoot-cpu-${tier} PRIVATE "$<$<CONFIG:Sanitized>:-O0;-fno-sanitize=all>")
  surefoot_cpu_module(${tier}-twin ISA ${tier} INTRINSICS "\"backends/twins.h\"" OPTIONS -O1 -Wno-psabi)
  target_compile_definitions(surefoot-cpu-${tier}-twin PRIVATE SUREFOOT_TWINS)
  target_include_directories(surefoot-cpu-${tier}-twin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  add_dependencies(test_conformance surefoot-cpu-${tier}-twin)
endforeach()
