add_library(surefoot_tiny_model STATIC tiny_model.cpp)
target_link_libraries(surefoot_tiny_model PUBLIC surefoot_test_support)

add_library(surefoot_toy_whisper STATIC ${PROJECT_SOURCE_DIR}/benchmarks/synth_whisper.cpp)
target_include_directories(surefoot_toy_whisper PUBLIC ${PROJECT_SOURCE_DIR}/benchmarks)
target_link_libraries(surefoot_toy_whisper PUBLIC surefoot_quant surefoot_test_support)

surefoot_test(api SOURCES arguments_test.cpp chat_test.cpp handles_test.cpp model_test.cpp sampling_test.cpp
                      speech_test.cpp tools_test.cpp
              USES surefoot surefoot_tiny_model surefoot_toy_whisper LABELS threaded)
