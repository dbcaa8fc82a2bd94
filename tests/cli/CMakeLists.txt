surefoot_test(cpp_header SOURCES cpp_header_test.cpp USES surefoot::surefoot)

if(SUREFOOT_BUILD_APPS)
  surefoot_test(hub SOURCES hub_test.cpp USES surefoot_hub)
  surefoot_fuzzer(hub SOURCES hub_fuzzer.cpp USES surefoot_hub)
endif()
