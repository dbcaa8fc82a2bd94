surefoot_layer(graph SOURCES graph.cpp shape.cpp subgraph.cpp USES surefoot_checkpoint)
