surefoot_layer(runtime
  SOURCES executor.cpp page_table.cpp pipeline.cpp plan.cpp profile.cpp segments.cpp sequence.cpp
  USES surefoot_devices surefoot_models)
