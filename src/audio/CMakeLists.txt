set(platform_sources modules.cpp streams.cpp)
if(WIN32)
  list(TRANSFORM platform_sources PREPEND windows/)
else()
  list(TRANSFORM platform_sources PREPEND posix/)
endif()

surefoot_layer(audio
  SOURCES activity.cpp audio_file.cpp audio_source.cpp containers.cpp log_mel.cpp resampler.cpp ${platform_sources}
  USES surefoot_base surefoot::speexdsp)
