surefoot_dependency(cli11 CLI/App.hpp)

add_executable(surefoot_cli
  arguments.cpp bench.cpp bench_speech.cpp chat.cpp completions.cpp devices.cpp doctor.cpp generate.cpp input.cpp
  inspect.cpp json_object.cpp loading.cpp locate.cpp main.cpp manual.cpp output.cpp perplexity.cpp profile.cpp pull.cpp
  reply.cpp reply_pool.cpp request_files.cpp serve.cpp
  tokenize.cpp transcribe.cpp transcript.cpp verify.cpp verify_page.cpp verify_rows.cpp)
set_target_properties(surefoot_cli PROPERTIES OUTPUT_NAME surefoot PDB_NAME surefoot-cli)
target_link_libraries(surefoot_cli PRIVATE
  surefoot::surefoot surefoot_hub surefoot_server surefoot::cli11 surefoot::json surefoot::utf8proc Threads::Threads)

if(WIN32)
  target_sources(surefoot_cli PRIVATE windows/system.cpp windows/terminal.cpp windows/surefoot.rc)
  set_source_files_properties(windows/surefoot.rc PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/windows/surefoot.manifest)
  target_link_options(surefoot_cli PRIVATE $<$<BOOL:${MSVC}>:/MANIFEST:NO>)
else()
  find_path(SUREFOOT_libedit_INCLUDE_DIR histedit.h REQUIRED)
  find_library(SUREFOOT_libedit_LIBRARY edit REQUIRED)
  target_sources(surefoot_cli PRIVATE posix/system.cpp posix/terminal.cpp)
  target_include_directories(surefoot_cli SYSTEM PRIVATE ${SUREFOOT_libedit_INCLUDE_DIR})
  target_link_libraries(surefoot_cli PRIVATE ${SUREFOOT_libedit_LIBRARY})
endif()

# These run for a millisecond, and optimising their templates would take longer than compiling all the rest.
if(NOT MSVC)
  set_source_files_properties(arguments.cpp devices.cpp doctor.cpp inspect.cpp profile.cpp request_files.cpp
    transcript.cpp verify_rows.cpp PROPERTIES COMPILE_OPTIONS -O0)
endif()
