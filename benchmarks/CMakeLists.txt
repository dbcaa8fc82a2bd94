add_executable(synth_model synth_model.cpp ${PROJECT_SOURCE_DIR}/tests/support/gguf_writer.cpp)
target_include_directories(synth_model PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(synth_model PRIVATE surefoot_quant)
