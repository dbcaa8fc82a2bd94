surefoot_test(tasks SOURCES constrained_test.cpp drafting_test.cpp long_rope_test.cpp ngram_drafter_test.cpp
              USES surefoot_tasks surefoot_tiny_model LABELS threaded)
target_compile_definitions(test_tasks PRIVATE SUREFOOT_MOCK_GPU="$<TARGET_FILE:mock_gpu>")
add_dependencies(test_tasks surefoot_modules mock_gpu)
