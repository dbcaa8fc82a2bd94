surefoot_layer(devices SOURCES catalog.cpp choice.cpp device.cpp events.cpp gpu_settings.cpp USES surefoot_graph)
