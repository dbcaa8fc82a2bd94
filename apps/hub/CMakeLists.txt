find_package(CURL 7.85 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

add_library(surefoot_hub STATIC
  blob.cpp cache.cpp http.cpp hub.cpp listing.cpp name.cpp posix_file.cpp selection.cpp settings.cpp)
target_include_directories(surefoot_hub PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_compile_definitions(surefoot_hub PRIVATE SUREFOOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(surefoot_hub PUBLIC fmt::fmt PRIVATE CURL::libcurl OpenSSL::Crypto surefoot::json)
