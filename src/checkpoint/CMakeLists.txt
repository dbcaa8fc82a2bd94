surefoot_layer(checkpoint
  SOURCES
    bad_file.cpp
    gguf.cpp
    gguf_formats.cpp
    json_file.cpp
    stored_tensor.cpp
  USES surefoot_base surefoot_quant surefoot::json)
