surefoot_layer(runtime
  SOURCES executor.cpp pipeline.cpp plan.cpp profile.cpp segments.cpp sequence.cpp
  USES surefoot_devices surefoot_models)
