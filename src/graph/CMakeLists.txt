surefoot_layer(graph SOURCES graph.cpp USES surefoot_checkpoint)
