add_library(surefoot SHARED
  boundary.cpp compute.cpp devices.cpp model.cpp profile.cpp session.cpp speech.cpp tokenizer.cpp verify.cpp)
add_library(surefoot::surefoot ALIAS surefoot)
target_include_directories(surefoot PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(surefoot PRIVATE SUREFOOT_BUILDING_LIBRARY SUREFOOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(surefoot PRIVATE surefoot_compute surefoot_speech surefoot_tasks surefoot_verify surefoot::json)
set_target_properties(surefoot PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
surefoot_export_only(surefoot sf_*)
