surefoot_layer(verify
  SOURCES
    attention_noise.cpp
    checksum.cpp
    comparison.cpp
    product_noise.cpp
    prompt.cpp
    report.cpp
    runner.cpp
    steps.cpp
    tolerance.cpp
    trace.cpp
    trial.cpp
    verify.cpp
  USES surefoot_runtime surefoot_text surefoot::json)

# These only handle a little JSON, whose templates take longer to optimise than all the rest takes to compile.
if(NOT MSVC)
  set_source_files_properties(report.cpp trace.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
