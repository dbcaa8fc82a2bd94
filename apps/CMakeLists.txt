# The programs use the public API alone: nothing here may include a header from src/.

surefoot_dependency(inline_fmt fmt/core.h DEFINES FMT_HEADER_ONLY)

set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 14)
add_subdirectory(hub)
add_subdirectory(server)
add_subdirectory(cli)
surefoot_optimise_little(surefoot_hub)
surefoot_optimise_little(surefoot_cli)
