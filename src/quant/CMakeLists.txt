surefoot_layer(quant SOURCES format.cpp USES surefoot_base)
