# Cross-compiles for Windows on x86-64 with Debian's mingw-w64. The POSIX flavour is the one that has std::thread.

include(${CMAKE_CURRENT_LIST_DIR}/windows.cmake)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
# mingw's own take many seconds over an object with thousands of sections.
find_program(CMAKE_AR NAMES llvm-ar-19 x86_64-w64-mingw32-ar)
find_program(CMAKE_RANLIB NAMES llvm-ranlib-19 x86_64-w64-mingw32-ranlib)

# No DLL of mingw's runtime has to be shipped.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -static)
set(CMAKE_MODULE_LINKER_FLAGS_INIT -static)
