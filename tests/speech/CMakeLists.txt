surefoot_test(speech
  SOURCES device_listener_test.cpp odds_test.cpp rules_test.cpp scripted_whisper.cpp search_test.cpp
          transcriber_test.cpp words_test.cpp
  USES surefoot_speech surefoot_toy_whisper)
add_dependencies(test_speech surefoot_modules)
