surefoot_layer(audio
  SOURCES activity.cpp audio_file.cpp audio_source.cpp containers.cpp log_mel.cpp resampler.cpp
  USES surefoot_base surefoot::speexdsp)
