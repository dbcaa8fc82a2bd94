# The kinds of target that the project is made of.

if(SUREFOOT_BUILD_TESTS)
  add_custom_target(threaded_tests)
  add_custom_target(fuzzers)
endif()

# For code in which the tests spend little time. Under the sanitizers it then compiles in two thirds of the time.
function(surefoot_optimise_little target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Sanitized>:-Og>)
endfunction()

# One layer of the core, as the static library surefoot_NAME.
function(surefoot_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(surefoot_${name} STATIC ${arg_SOURCES})
  target_include_directories(surefoot_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(surefoot_${name} PUBLIC ${arg_USES})
  if(NOT name MATCHES "^(quant|audio|verify|speech)$")
    surefoot_optimise_little(surefoot_${name})
  endif()
endfunction()

# Hides every symbol but PATTERN. Visibility alone would still export the standard library's templates, and
# through those a module's AVX code could be bound into a caller on a processor without AVX.
function(surefoot_export_only target pattern)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
    file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${pattern}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  endif()
endfunction()

# A GoogleTest program, test_NAME. One with the label `threaded` runs under ThreadSanitizer too. It sees no GPU
# driver, whatever the machine has, unless a function below gives it one.
function(surefoot_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LABELS;ARGUMENTS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE surefoot_test_support ${arg_USES})
  surefoot_optimise_little(test_${name})
  set(variables
    VK_ICD_FILENAMES=${PROJECT_BINARY_DIR}/no-driver.json
    NODEVICE_SELECT=1
    SUREFOOT_CUDA_DRIVER=${PROJECT_BINARY_DIR}/no-driver.so
    SUREFOOT_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)
  add_test(NAME ${name} COMMAND test_${name} ${arg_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" ENVIRONMENT "${variables}")
  if(threaded IN_LIST arg_LABELS)
    add_dependencies(threaded_tests test_${name})
  endif()
endfunction()

# Runs a test on Debian's lavapipe, under the validation layer, any message of which fails it. The variables are those
# of tests/support/vulkan_rig.py. lavapipe races with itself, so such a test cannot have the label `threaded`.
function(surefoot_on_lavapipe test)
  set(variables
    VK_ICD_FILENAMES=/usr/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    VK_LAYER_SETTINGS_PATH=${PROJECT_SOURCE_DIR}/tests/gpu/vk_layer_settings.txt
    NODEVICE_SELECT=1
    SUREFOOT_CUDA_DRIVER=${PROJECT_BINARY_DIR}/no-driver.so
    MESA_SHADER_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/mesa-cache
    LSAN_OPTIONS=detect_leaks=0)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT "${variables}"
                       FAIL_REGULAR_EXPRESSION "Validation (Error|Warning|Performance Warning)")
endfunction()

# Runs a test on the stand-in for NVIDIA's driver, any complaint of which fails it.
function(surefoot_on_cuda_stand_in test)
  set(build ${PROJECT_BINARY_DIR})
  if(SUREFOOT_CUDA_KERNELS_FROM)
    set(build ${SUREFOOT_CUDA_KERNELS_FROM})
  endif()
  set_tests_properties(${test} PROPERTIES ENVIRONMENT SUREFOOT_CUDA_DRIVER=${build}/cuda/libcuda.so.1
                       FAIL_REGULAR_EXPRESSION "CUDA stand-in: misuse")
endfunction()

# A libFuzzer program, fuzz_NAME. Only the `fuzz` preset builds these; the others show the sources to clang-tidy.
function(surefoot_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${arg_USES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()
