surefoot_layer(models SOURCES decoder.cpp gemma.cpp llama.cpp network.cpp qwen3.cpp rope.cpp weights.cpp whisper.cpp
               USES surefoot_graph)
