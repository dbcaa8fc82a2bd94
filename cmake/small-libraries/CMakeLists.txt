# Builds the parts of speexdsp and zlib that Surefoot uses, for Windows, from Debian's sources in the folder SOURCES.
# Their own builds need autotools, or files that Debian leaves out.
cmake_minimum_required(VERSION 3.25)
project(small_libraries LANGUAGES C)

file(GLOB speex ${SOURCES}/speexdsp-*/libspeexdsp)
add_library(speexdsp STATIC ${speex}/resample.c)
target_include_directories(speexdsp PRIVATE ${speex}/../include)
target_compile_definitions(speexdsp PRIVATE FLOATING_POINT EXPORT=)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL AMD64)
  target_compile_definitions(speexdsp PRIVATE USE_SSE USE_SSE2)
endif()
install(FILES ${speex}/../include/speex/speex_resampler.h ${speex}/../include/speex/speexdsp_types.h
        DESTINATION include/speex)

file(GLOB zlib ${SOURCES}/zlib-*/zlib.h)
cmake_path(GET zlib PARENT_PATH zlib)
set(sources adler32.c compress.c crc32.c deflate.c trees.c zutil.c)
list(TRANSFORM sources PREPEND ${zlib}/)
add_library(z STATIC ${sources})
install(FILES ${zlib}/zconf.h ${zlib}/zlib.h DESTINATION include)

install(TARGETS speexdsp z)
