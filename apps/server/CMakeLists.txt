# cpp-httplib comes as one header, or as distributions split it, with a library. Packages take the first form, so that
# they need nothing more of the machine: name its folder in SUREFOOT_httplib_INCLUDE_DIR.
find_path(SUREFOOT_httplib_INCLUDE_DIR httplib.h REQUIRED)
file(STRINGS ${SUREFOOT_httplib_INCLUDE_DIR}/httplib.h is_whole REGEX "^inline Server::Server\\(" LIMIT_COUNT 1)
add_library(surefoot::httplib INTERFACE IMPORTED)
if(is_whole)
  target_include_directories(surefoot::httplib INTERFACE ${SUREFOOT_httplib_INCLUDE_DIR})
  target_compile_definitions(surefoot::httplib INTERFACE CPPHTTPLIB_USE_POLL)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib>=0.11)
  target_link_libraries(surefoot::httplib INTERFACE PkgConfig::httplib)
endif()

# Each of the page's files, as a string literal.
foreach(name IN ITEMS icon.svg index.html page.css page.js)
  file(READ page/${name} text)
  file(CONFIGURE OUTPUT page/${name}.inc CONTENT "R\"page(@text@)page\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
endforeach()

if(WIN32)
  set(system windows/system.cpp)
else()
  set(system posix/system.cpp)
endif()

# A part of the command line, whose writers of subtitles it uses.
add_library(surefoot_server OBJECT
  access.cpp audio.cpp catalog.cpp chat.cpp chat_request.cpp completions.cpp connection.cpp delivery.cpp failure.cpp
  field.cpp form.cpp generation.cpp http.cpp json.cpp listener.cpp page.cpp queue.cpp sampling.cpp server.cpp
  session_pool.cpp transcript_json.cpp ${system})
target_include_directories(surefoot_server PRIVATE ${PROJECT_SOURCE_DIR}/apps ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(surefoot_server PRIVATE
  surefoot::surefoot surefoot::httplib surefoot::inline_fmt surefoot::json surefoot::utf8proc surefoot::zlib
  Threads::Threads $<$<BOOL:${WIN32}>:ws2_32>)
set_target_properties(surefoot_server PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
# The system's headers define macros that the rest must not meet.
set_source_files_properties(http.cpp ${system} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT MSVC)
  # It spends microseconds on a token, and more optimising would double its time to compile.
  target_compile_options(surefoot_server PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Og>)
endif()
