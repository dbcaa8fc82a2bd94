surefoot_layer(runtime SOURCES executor.cpp sequence.cpp USES surefoot_devices surefoot_models)
