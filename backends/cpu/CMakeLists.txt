# The engine is compiled once, and the kernels once for each tier.
add_library(surefoot_cpu_engine OBJECT
  cache.cpp device.cpp program.cpp schedule.cpp thread_pool.cpp weights.cpp
  tasks/attention.cpp tasks/elementwise.cpp tasks/linear.cpp tasks/matmul.cpp tasks/rowwise.cpp)
target_link_libraries(surefoot_cpu_engine PUBLIC surefoot_backend_common)

# The module surefoot-cpu-NAME, from the kernels over isa/ISA.h, which on x86 takes its intrinsics from INTRINSICS.
function(surefoot_cpu_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ISA;INTRINSICS" "OPTIONS")
  set(sources attention.cpp matrices.cpp rows.cpp runs.cpp)
  if(SUREFOOT_ARM64)
    list(APPEND sources no_frame_attention.cpp)
  else()
    list(APPEND sources frame_attention.cpp)
  endif()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/kernels/)
  surefoot_backend(cpu-${name} SOURCES ${sources} USES surefoot_cpu_engine)
  target_compile_definitions(surefoot-cpu-${name} PRIVATE
    SUREFOOT_ISA="cpu/isa/${arg_ISA}.h" SUREFOOT_INTRINSICS=${arg_INTRINSICS})
  target_compile_options(surefoot-cpu-${name} PRIVATE ${arg_OPTIONS})
endfunction()

# The options match the extensions in src/devices/catalog.cpp.
if(SUREFOOT_ARM64)
  set(tiers baseline dotprod i8mm)
  set(baseline_isa neon)
  # The tiles fill the registers, so a compiler that moves loads ahead before it has handed those out spills.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(baseline_options -fno-schedule-insns -frename-registers)
    # No processor older than Armv8.2 has these, and GCC offers their intrinsics for none.
    set(dotprod_options ${baseline_options} -march=armv8.2-a+dotprod)
    set(i8mm_options ${baseline_options} -march=armv8.2-a+dotprod+i8mm)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    set(baseline_options "SHELL:-mllvm -enable-misched=false")
    # Its drivers spell -march in different ways, and all take this.
    set(dotprod_options ${baseline_options} "SHELL:-Xclang -target-feature -Xclang +dotprod")
    set(i8mm_options ${dotprod_options} "SHELL:-Xclang -target-feature -Xclang +i8mm")
  endif()
else()
  set(tiers baseline avx2 avxvnni avx512)
  set(baseline_isa sse2)
  set(avx2_options -mavx2 -mfma -mf16c)
  set(avxvnni_options ${avx2_options} -mavxvnni)
  set(avx512_options ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
    set(avx2_options /arch:AVX2)
    set(avxvnni_options /arch:AVX2)
    set(avx512_options /arch:AVX512)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    list(APPEND avx512_options -Wno-maybe-uninitialized -Wno-uninitialized) # GCC 12 warns of its own AVX-512 header.
  endif()
endif()
foreach(tier IN LISTS tiers)
  string(REPLACE baseline ${baseline_isa} isa ${tier})
  surefoot_cpu_module(${tier} ISA ${isa} INTRINSICS <immintrin.h> OPTIONS ${${tier}_options})
  add_dependencies(surefoot_modules surefoot-cpu-${tier})
endforeach()
