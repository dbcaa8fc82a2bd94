surefoot_layer(checkpoint
  SOURCES
    bad_file.cpp
    checkpoint.cpp
    describe.cpp
    gguf.cpp
    gguf_config.cpp
    gguf_formats.cpp
    gguf_parts.cpp
    hf_config.cpp
    json_file.cpp
    location.cpp
    safetensors.cpp
    settings.cpp
    stored_tensor.cpp
  USES surefoot_base surefoot_quant surefoot::json)
