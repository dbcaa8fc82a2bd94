surefoot_layer(models SOURCES llama.cpp network.cpp rope.cpp weights.cpp whisper.cpp USES surefoot_graph)
