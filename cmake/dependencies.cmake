# What the core library uses. Each is header-only or linked statically, so that the library needs nothing beside it.

find_package(Threads REQUIRED)

# Defines surefoot::NAME from a header and, optionally, a static library.
function(surefoot_dependency name header)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "ARCHIVE" "DEFINES")
  add_library(surefoot::${name} INTERFACE IMPORTED GLOBAL)
  find_path(SUREFOOT_${name}_INCLUDE_DIR ${header} REQUIRED)
  target_include_directories(surefoot::${name} INTERFACE ${SUREFOOT_${name}_INCLUDE_DIR})
  target_compile_definitions(surefoot::${name} INTERFACE ${arg_DEFINES})
  if(arg_ARCHIVE)
    find_library(SUREFOOT_${name}_LIBRARY
                 ${CMAKE_STATIC_LIBRARY_PREFIX}${arg_ARCHIVE}${CMAKE_STATIC_LIBRARY_SUFFIX} REQUIRED)
    target_link_libraries(surefoot::${name} INTERFACE ${SUREFOOT_${name}_LIBRARY})
  endif()
endfunction()

surefoot_dependency(fmt fmt/core.h)
surefoot_dependency(json nlohmann/json.hpp)
surefoot_dependency(protozero protozero/pbf_reader.hpp)
surefoot_dependency(pcre2 pcre2.h ARCHIVE pcre2-8 DEFINES PCRE2_STATIC PCRE2_CODE_UNIT_WIDTH=8)
surefoot_dependency(utf8proc utf8proc.h ARCHIVE utf8proc DEFINES UTF8PROC_STATIC)
surefoot_dependency(speexdsp speex/speex_resampler.h ARCHIVE speexdsp)
surefoot_dependency(zlib zlib.h ARCHIVE z)
