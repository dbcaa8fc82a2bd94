add_library(surefoot SHARED
  boundary.cpp compute.cpp devices.cpp handles.cpp model.cpp profile.cpp reply_options.cpp reply_views.cpp
  session.cpp speech.cpp tokenizer.cpp verify.cpp)
add_library(surefoot::surefoot ALIAS surefoot)
target_include_directories(surefoot PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(surefoot PRIVATE SUREFOOT_BUILDING_LIBRARY SUREFOOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(surefoot PRIVATE surefoot_compute surefoot_speech surefoot_tasks surefoot_verify surefoot::json)
# The file has the name that programs ask for, so that it can be shipped where there are no links.
set_target_properties(surefoot PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
if(WIN32)
  set_target_properties(surefoot PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
endif()
surefoot_export_only(surefoot sf_*)

# For the .hpp headers. The C ABI asks nothing of an app's compiler.
add_library(surefoot_cxx INTERFACE)
add_library(surefoot::cxx ALIAS surefoot_cxx)
set_target_properties(surefoot_cxx PROPERTIES EXPORT_NAME cxx)
target_link_libraries(surefoot_cxx INTERFACE surefoot)
target_compile_features(surefoot_cxx INTERFACE cxx_std_20)
