# The kinds of target that the project is made of.

if(SUREFOOT_BUILD_TESTS)
  add_custom_target(threaded_tests)
  add_custom_target(fuzzers)
endif()

# One layer of the core, as the static library surefoot_NAME.
function(surefoot_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(surefoot_${name} STATIC ${arg_SOURCES})
  target_include_directories(surefoot_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(surefoot_${name} PUBLIC ${arg_USES})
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

# A GoogleTest program, test_NAME. One with the label `threaded` runs under ThreadSanitizer too.
function(surefoot_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LABELS")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE surefoot_test_support ${arg_USES})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}")
  if(threaded IN_LIST arg_LABELS)
    add_dependencies(threaded_tests test_${name})
  endif()
endfunction()

# A libFuzzer program, fuzz_NAME. Only the `fuzz` preset builds these; the others show the sources to clang-tidy.
function(surefoot_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE ${arg_USES})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()
