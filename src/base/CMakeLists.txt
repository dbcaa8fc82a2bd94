surefoot_layer(base
  SOURCES formatted.cpp path.cpp
  USES surefoot::fmt Threads::Threads ${CMAKE_DL_LIBS})
