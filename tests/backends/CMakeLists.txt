surefoot_test(conformance SOURCES conformance_test.cpp rig.cpp USES surefoot_devices LABELS threaded)
add_dependencies(test_conformance surefoot_modules)

# A tier that this machine lacks is built a second time, over portable twins of its instructions.
include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" SUREFOOT_HOST_RUNS_avx2)
foreach(tier avx2 avx512)
  if(NOT SUREFOOT_HOST_RUNS_${tier})
    surefoot_cpu_module(${tier}-twin ISA ${tier} INTRINSICS "\"backends/twins.h\"" OPTIONS -O1 -Wno-psabi)
    target_compile_definitions(surefoot-cpu-${tier}-twin PRIVATE SUREFOOT_TWINS)
    target_include_directories(surefoot-cpu-${tier}-twin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    add_dependencies(test_conformance surefoot-cpu-${tier}-twin)
  endif()
endforeach()
