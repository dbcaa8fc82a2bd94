# The first batch compiles schemas. The second runs for each token, and gains from being one unit.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
surefoot_layer(grammar
  SOURCES automaton.cpp decimal.cpp formats.cpp json.cpp language.cpp numbers.cpp pattern.cpp
          pattern_syntax.cpp rules.cpp schema.cpp
          answer_grammar.cpp answer_matcher.cpp call_splitter.cpp constraint.cpp json_matcher.cpp
  USES surefoot_text surefoot::json)
