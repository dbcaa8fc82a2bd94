surefoot_test(audio SOURCES resampler_test.cpp USES surefoot_audio)

add_executable(decode_audio decode_audio.cpp)
target_link_libraries(decode_audio PRIVATE surefoot_audio)
add_dependencies(decode_audio surefoot_decoders)
