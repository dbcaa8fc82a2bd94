surefoot_test(runtime SOURCES plan_test.cpp runtime_test.cpp speed_watch_test.cpp
              USES surefoot_selection surefoot_tiny_model LABELS threaded)
add_dependencies(test_runtime surefoot_modules)
