# What the worker shares with the library.
surefoot_layer(modules_in_process SOURCES crash_marker.cpp device.cpp module.cpp worker/channel.cpp USES surefoot_graph)

surefoot_layer(devices
  SOURCES
    catalog.cpp choice.cpp discovery.cpp drivers.cpp events.cpp record.cpp request.cpp settings.cpp verdicts.cpp
    worker/process.cpp worker/proxy.cpp
  USES surefoot_modules_in_process surefoot::json)
target_compile_definitions(surefoot_devices PRIVATE SUREFOOT_VERSION="${PROJECT_VERSION}")

# It lies with the modules, beside the library.
add_executable(surefoot-worker worker/main.cpp)
target_link_libraries(surefoot-worker PRIVATE surefoot_modules_in_process)
set_target_properties(surefoot-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
