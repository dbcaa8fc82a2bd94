# The files that an app ships, all in one folder: the library, its modules and the worker.

get_target_property(modules surefoot_modules MANUALLY_ADDED_DEPENDENCIES)
get_target_property(decoders surefoot_decoders MANUALLY_ADDED_DEPENDENCIES)
set(companion_targets ${modules} ${decoders})
list(FILTER companion_targets EXCLUDE REGEX NOTFOUND)

# For a project that adds this one. surefoot-config.cmake sets the same for one that finds it.
set(files surefoot ${companion_targets})
list(TRANSFORM files REPLACE "(.+)" "$<TARGET_FILE:\\1>")
set(surefoot_RUNTIME_FILES ${files} CACHE INTERNAL "The library, its modules and the worker")
