surefoot_test(grammar SOURCES call_splitter_test.cpp constraint_test.cpp schema_test.cpp USES surefoot_grammar)
surefoot_fuzzer(schema SOURCES schema_fuzzer.cpp USES surefoot_grammar)

# For test_schemas.py.
add_executable(match_schemas match_schemas.cpp)
target_link_libraries(match_schemas PRIVATE surefoot_grammar)
