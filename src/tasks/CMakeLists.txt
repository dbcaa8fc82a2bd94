surefoot_layer(tasks
  SOURCES conversation.cpp model.cpp respell.cpp session.cpp
  USES surefoot_selection surefoot_text surefoot_chat_template)
