surefoot_layer(graph SOURCES graph.cpp subgraph.cpp USES surefoot_checkpoint)
