surefoot_layer(selection
  SOURCES contest.cpp examiner.cpp fitting.cpp placement.cpp report.cpp samples.cpp screening.cpp speed.cpp
  USES surefoot_verify)
