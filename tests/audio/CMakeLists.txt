surefoot_test(audio SOURCES resampler_test.cpp USES surefoot_audio)

add_executable(decode_audio decode_audio.cpp)
target_link_libraries(decode_audio PRIVATE surefoot_audio)
add_dependencies(decode_audio surefoot_decoders)
if(MINGW)
  target_link_options(decode_audio PRIVATE -municode)
endif()

if(WIN32)
  set(decoders ${PROJECT_SOURCE_DIR}/decoders/windows)
  surefoot_test(byte_stream SOURCES byte_stream_test.cpp ${decoders}/byte_stream.cpp ${decoders}/media_thread.cpp
                USES mfplat ole32)
  target_include_directories(test_byte_stream PRIVATE ${PROJECT_SOURCE_DIR})
endif()

surefoot_fuzzer(wav
  SOURCES wav_fuzzer.cpp ${PROJECT_SOURCE_DIR}/decoders/samples.cpp ${PROJECT_SOURCE_DIR}/decoders/wav.cpp
  USES surefoot_base)
target_include_directories(fuzz_wav PRIVATE ${PROJECT_SOURCE_DIR})
