surefoot_layer(runtime
  SOURCES batcher.cpp executor.cpp page_table.cpp pipeline.cpp plan.cpp prefixes.cpp profile.cpp segments.cpp sequence.cpp
  USES surefoot_devices surefoot_models)
