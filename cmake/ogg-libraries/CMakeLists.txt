# Builds the decoding halves of libogg, libvorbis, libopus and opusfile for Windows, from Debian's sources in the folder
# SOURCES. The last two's own builds need autotools.
cmake_minimum_required(VERSION 3.25)
project(ogg_libraries LANGUAGES C)

file(GLOB ogg ${SOURCES}/libogg-*[0-9])
file(GLOB vorbis ${SOURCES}/libvorbis-*[0-9])
file(GLOB opus ${SOURCES}/opus-*[0-9])
file(GLOB opusfile ${SOURCES}/opusfile-*[0-9])
include_directories(${ogg}/include ${vorbis}/include ${opus}/include ${opusfile}/include)

add_library(ogg STATIC ${ogg}/src/bitwise.c ${ogg}/src/framing.c)

file(GLOB sources ${vorbis}/lib/*.c)
list(FILTER sources EXCLUDE REGEX "/(analysis|barkmel|psytune|tone|vorbisenc|vorbisfile)\\.c$")
add_library(vorbis STATIC ${sources})
add_library(vorbisfile STATIC ${vorbis}/lib/vorbisfile.c)

file(GLOB sources ${opus}/celt/*.c ${opus}/silk/*.c)
list(FILTER sources EXCLUDE REGEX
     "/(opus_custom_demo|celt_encoder|enc_API|init_encoder|control_[^/]*|encode_[^/]*|NSQ[^/]*|NLSF_(del_dec_quant|encode)|VAD)\\.c$")
add_library(opus STATIC ${sources} ${opus}/src/opus.c ${opus}/src/opus_decoder.c ${opus}/src/opus_multistream.c
            ${opus}/src/opus_multistream_decoder.c)
target_include_directories(opus PRIVATE ${opus}/celt ${opus}/silk ${opus}/silk/float)
target_compile_definitions(opus PRIVATE OPUS_BUILD OPUS_EXPORT= VAR_ARRAYS HAVE_LRINTF ENABLE_HARDENING)

add_library(opusfile STATIC ${opusfile}/src/info.c ${opusfile}/src/internal.c ${opusfile}/src/opusfile.c
            ${opusfile}/src/stream.c)

install(FILES ${ogg}/include/ogg/ogg.h ${ogg}/include/ogg/os_types.h DESTINATION include/ogg)
install(FILES ${vorbis}/include/vorbis/codec.h ${vorbis}/include/vorbis/vorbisfile.h DESTINATION include/vorbis)
install(DIRECTORY ${opus}/include/ ${opusfile}/include/ DESTINATION include/opus)
install(TARGETS ogg opus opusfile vorbis vorbisfile)
