# abidiff reads the types of the calls from the debugging information. Packages are stripped of it.
target_compile_options(surefoot PRIVATE -g)

# Against today's headers, which shows that its source still builds. test_releases.py builds it against each release's.
add_executable(release_client client.c)
target_link_libraries(release_client PRIVATE surefoot)
