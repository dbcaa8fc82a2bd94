surefoot_layer(models SOURCES decoder.cpp llama.cpp rope.cpp weights.cpp USES surefoot_graph)
