# The modules that decode audio files. Each sees audio_plugin.h and base/.
add_custom_target(surefoot_decoders)
add_dependencies(surefoot surefoot_decoders)

function(surefoot_decoder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(surefoot-${name} MODULE entry.cpp ${arg_SOURCES})
  set_target_properties(surefoot-${name} PROPERTIES PREFIX "")
  target_include_directories(surefoot-${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(surefoot-${name} PRIVATE surefoot_base ${arg_USES})
  surefoot_export_only(surefoot-${name} sfa_get_decoder)
  add_dependencies(surefoot_decoders surefoot-${name})
endfunction()

# One that is left out if its libraries are missing, or so old that the header lacks `newest_name`.
function(surefoot_optional_decoder name header newest_name)
  find_path(SUREFOOT_${name}_INCLUDE_DIR ${header})
  set(libraries "")
  foreach(library IN LISTS ARGN)
    find_library(SUREFOOT_${library}_LIBRARY ${library})
    list(APPEND libraries ${SUREFOOT_${library}_LIBRARY})
  endforeach()
  if(NOT SUREFOOT_${name}_INCLUDE_DIR OR libraries MATCHES NOTFOUND)
    message(STATUS "The audio module ${name} is left out: its headers or libraries were not found")
    return()
  endif()
  file(STRINGS ${SUREFOOT_${name}_INCLUDE_DIR}/${header} uses REGEX ${newest_name})
  if(NOT uses)
    message(STATUS "The audio module ${name} is left out: its library is older than docs/audio.md asks for")
    return()
  endif()
  surefoot_decoder(${name} SOURCES ${name}.cpp USES ${libraries})
  target_include_directories(surefoot-${name} SYSTEM PRIVATE ${SUREFOOT_${name}_INCLUDE_DIR})
endfunction()

surefoot_decoder(wav SOURCES samples.cpp wav.cpp)

if(WIN32)
  surefoot_decoder(media-foundation
    SOURCES media_foundation.cpp samples.cpp windows/byte_stream.cpp windows/container.cpp windows/media_thread.cpp
    USES mfplat mfreadwrite ole32)
  surefoot_optional_decoder(ogg opus/opusfile.h op_open_callbacks opusfile opus vorbisfile vorbis ogg)
  if(TARGET surefoot-ogg)
    target_include_directories(surefoot-ogg SYSTEM PRIVATE ${SUREFOOT_ogg_INCLUDE_DIR}/opus)
  endif()
  return()
endif()

surefoot_optional_decoder(sndfile sndfile.h SF_FORMAT_MPEG sndfile)
surefoot_optional_decoder(ffmpeg libswresample/swresample.h swr_alloc_set_opts2
  avformat avcodec avutil swresample)
