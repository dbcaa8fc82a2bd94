add_subdirectory(jinja)

surefoot_layer(text
  SOURCES
    added_tokens.cpp
    byte_pair_encoder.cpp
    regex_dialect.cpp
    sampler.cpp
    scorer.cpp
    text_stream.cpp
    thinking.cpp
    token_index.cpp
    tokenizer.cpp
    word_splitter.cpp
  USES surefoot_checkpoint surefoot::pcre2 surefoot::utf8proc)

# A fused multiply-add rounds differently, and a seed must give the same tokens on every processor.
if(NOT MSVC)
  set_source_files_properties(sampler.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
endif()
