surefoot_layer(speech
  SOURCES alignment.cpp device_listener.cpp odds.cpp rules.cpp search.cpp segments.cpp transcriber.cpp words.cpp
  USES surefoot_audio surefoot_tasks surefoot::zlib)

# Below -O3, GCC leaves loops of unknown length scalar.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(alignment.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()
