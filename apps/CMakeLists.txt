# The programs use the public API alone: nothing here may include a header from src/.

find_package(fmt REQUIRED)

add_subdirectory(hub)
add_subdirectory(cli)
