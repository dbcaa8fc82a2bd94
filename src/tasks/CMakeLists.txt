surefoot_layer(tasks
  SOURCES conversation.cpp draft.cpp drafter.cpp model.cpp model_drafter.cpp ngram_drafter.cpp respell.cpp session.cpp
  USES surefoot_selection surefoot_grammar surefoot_chat_template)
