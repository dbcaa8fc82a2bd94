# The programs use the public API alone: nothing here may include a header from src/.

find_package(fmt REQUIRED)

set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)
add_subdirectory(hub)
add_subdirectory(cli)
