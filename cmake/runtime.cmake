# The files that an app ships, all in one folder: the library, its modules and the worker.

get_target_property(modules surefoot_modules MANUALLY_ADDED_DEPENDENCIES)
get_target_property(decoders surefoot_decoders MANUALLY_ADDED_DEPENDENCIES)
set(companion_targets ${modules} ${decoders})
list(FILTER companion_targets EXCLUDE REGEX NOTFOUND)

# For a project that adds this one. surefoot-config.cmake sets the same for one that finds it.
set(files surefoot ${companion_targets})
list(TRANSFORM files REPLACE "(.+)" "$<TARGET_FILE:\\1>")
set(surefoot_RUNTIME_FILES ${files} CACHE INTERNAL "The library, its modules and the worker")

# Windows' installers replace a file by its version, and its crash reports name it.
if(WIN32)
  foreach(target IN ITEMS surefoot ${companion_targets})
    set(file_type 2)  # VFT_DLL
    if(target STREQUAL surefoot-worker)
      set(file_type 1)  # VFT_APP
    endif()
    configure_file(cmake/package/version.rc.in versions/${target}.rc @ONLY)
    # Apart from the target, whose definitions windres would hand to a shell unquoted.
    add_library(${target}-version OBJECT ${PROJECT_BINARY_DIR}/versions/${target}.rc)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}-version>)
  endforeach()
endif()
