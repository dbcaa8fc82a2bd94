surefoot_test(checkpoint
  SOURCES describe_test.cpp families_test.cpp fixtures.cpp gguf_model_test.cpp gguf_test.cpp hf_folder_test.cpp
          onnx_test.cpp safetensors_test.cpp whisper_ggml_test.cpp
  USES surefoot_checkpoint)

surefoot_fuzzer(ggml SOURCES ggml_fuzzer.cpp USES surefoot_checkpoint)
surefoot_fuzzer(gguf SOURCES gguf_fuzzer.cpp USES surefoot_checkpoint)
surefoot_fuzzer(hf_config SOURCES hf_config_fuzzer.cpp USES surefoot_checkpoint)
surefoot_fuzzer(onnx SOURCES onnx_fuzzer.cpp USES surefoot_checkpoint)
surefoot_fuzzer(safetensors SOURCES safetensors_fuzzer.cpp USES surefoot_checkpoint)
