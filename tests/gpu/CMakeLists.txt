add_subdirectory(mocks)
if(WIN32)
  add_executable(compute_calls compute_calls.cpp)
  target_link_libraries(compute_calls PRIVATE surefoot::surefoot)
  return()
endif()

add_library(surefoot_paper_gpu OBJECT paper_driver.cpp paper_model.cpp)
target_link_libraries(surefoot_paper_gpu PUBLIC surefoot_gpu_engine surefoot_graph surefoot_test_support)
set(paper_gpu surefoot_paper_gpu surefoot_gpu_engine surefoot_shader_choice surefoot_backend_common)

surefoot_test(gpu SOURCES engine_test.cpp ${PROJECT_SOURCE_DIR}/backends/gpu/drivers/d3d12/shader_store.cpp
              USES ${paper_gpu} LABELS threaded)
add_executable(list_kernels list_kernels.cpp)
target_link_libraries(list_kernels PRIVATE ${paper_gpu})

add_subdirectory(cuda)
