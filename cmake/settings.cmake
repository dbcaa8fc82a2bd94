# Language level, symbol visibility, warnings and the layout of the build folder.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(SUREFOOT_ARM64 ON)
  if(NOT MSVC)
    # Only the kernels fuse a multiply with an add, so that weights are converted to the same bits as on x86.
    add_compile_options(-ffp-contract=off)
    add_compile_options(-Wno-psabi)  # GCC remarks that it passes some arguments otherwise than GCC 9 did.
  endif()
endif()

# Modules are found beside the library's own file, which on Windows lies with the programs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(WIN32)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
else()
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  add_compile_options($<$<CONFIG:>:-O2>)  # A project that adds this one often names no build type.
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # GCC 12 sees overlaps in plain uses of std::string.
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SUREFOOT_WARNINGS_AS_ERRORS})

if(WIN32)
  add_compile_definitions(_WIN32_WINNT=0x0a00 WIN32_LEAN_AND_MEAN NOMINMAX=1)
endif()
if(MSVC)
  add_compile_options(/utf-8 /bigobj)
  set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded$<$<CONFIG:Debug>:Debug>)  # No Visual C++ runtime has to be shipped.
elseif(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # On Windows GCC aligns the stack to 16 bytes only, and yet spills AVX registers to it with aligned moves.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()
