# What the toolchains that cross-compile for Windows share.

set(CMAKE_SYSTEM_NAME Windows)

# Headers and libraries come from CMAKE_FIND_ROOT_PATH, never from the host's folders.
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_PREFIX_PATH /)
