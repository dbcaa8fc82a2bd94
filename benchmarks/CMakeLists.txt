add_executable(synth_model synth_model.cpp synth_whisper.cpp ${PROJECT_SOURCE_DIR}/tests/support/gguf_writer.cpp)
target_include_directories(synth_model PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(synth_model PRIVATE surefoot_quant)

surefoot_backend(idle SOURCES idle_gpu.cpp)
set_target_properties(surefoot-idle PROPERTIES EXCLUDE_FROM_ALL ON)
add_executable(isolation_cost EXCLUDE_FROM_ALL isolation_cost.cpp)
target_link_libraries(isolation_cost PRIVATE surefoot_devices)
add_dependencies(isolation_cost surefoot-idle surefoot-worker)

add_executable(constraint_cost EXCLUDE_FROM_ALL constraint_cost.cpp)
target_link_libraries(constraint_cost PRIVATE surefoot_tasks)
add_dependencies(constraint_cost surefoot_modules)
