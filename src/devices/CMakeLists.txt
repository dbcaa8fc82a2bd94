surefoot_layer(devices SOURCES catalog.cpp choice.cpp device.cpp events.cpp USES surefoot_graph)
