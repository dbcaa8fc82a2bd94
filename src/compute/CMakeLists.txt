surefoot_layer(compute SOURCES context.cpp ops.cpp workspace.cpp USES surefoot_devices)
