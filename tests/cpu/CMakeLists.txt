# The engine's threads, without any kernels.
set(backends ${PROJECT_SOURCE_DIR}/backends)
surefoot_test(sharing SOURCES sharing_test.cpp ${backends}/cpu/schedule.cpp ${backends}/cpu/thread_pool.cpp
              ${backends}/common/host.cpp USES surefoot_quant LABELS threaded)
target_include_directories(test_sharing PRIVATE ${backends})
