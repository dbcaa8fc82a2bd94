set(platform_sources
  cache_folder.cpp child_process.cpp environment.cpp file.cpp file_system.cpp gpu_drivers.cpp library.cpp
  locked_file.cpp memory.cpp numa.cpp path.cpp process.cpp thread_budget.cpp)
if(WIN32)
  list(TRANSFORM platform_sources PREPEND windows/)
  list(APPEND platform_sources windows/core_records.cpp windows/system.cpp)
else()
  list(TRANSFORM platform_sources PREPEND posix/)
  list(APPEND platform_sources posix/system_files.cpp)
endif()

if(NOT SUREFOOT_ARM64)
  list(APPEND platform_sources processor_x86.cpp)
elseif(WIN32)
  list(APPEND platform_sources windows/processor_arm64.cpp)
else()
  list(APPEND platform_sources posix/processor_arm64.cpp)
endif()

surefoot_layer(base
  SOURCES arm_cores.cpp file.cpp formatted.cpp processor.cpp topology.cpp unicode.cpp ${platform_sources}
  USES surefoot::fmt surefoot::utf8proc Threads::Threads ${CMAKE_DL_LIBS})
