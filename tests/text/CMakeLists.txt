surefoot_test(text
  SOURCES sampler_test.cpp text_stream_test.cpp thinking_test.cpp tokenizer_test.cpp vocabulary_files_test.cpp
  USES surefoot_text)
surefoot_test(published_vocabularies SOURCES published_vocabularies_test.cpp USES surefoot_text LABELS threaded)
surefoot_fuzzer(vocabulary SOURCES vocabulary_fuzzer.cpp USES surefoot_text surefoot_test_support)
add_subdirectory(jinja)
