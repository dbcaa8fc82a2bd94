surefoot_layer(tasks
  SOURCES conversation.cpp model.cpp respell.cpp session.cpp
  USES surefoot_runtime surefoot_text surefoot_chat_template)
