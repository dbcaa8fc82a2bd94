# Cross-compiles for Windows on Arm64 with the clang, mingw-w64 and libc++ inside Zig, which scripts/windows.sh installs.

include(${CMAKE_CURRENT_LIST_DIR}/windows.cmake)
set(CMAKE_SYSTEM_PROCESSOR ARM64)
file(GLOB zig ${CMAKE_CURRENT_LIST_DIR}/../build/zig/lib/python3*/site-packages/ziglang/zig)
set(CMAKE_C_COMPILER ${zig} cc -target aarch64-windows-gnu)
set(CMAKE_CXX_COMPILER ${zig} c++ -target aarch64-windows-gnu)
set(CMAKE_RC_COMPILER llvm-windres-19)
set(CMAKE_RC_FLAGS_INIT "--target=aarch64-w64-mingw32 --no-preprocess")
find_program(CMAKE_AR llvm-ar-19 REQUIRED)
find_program(CMAKE_RANLIB llvm-ranlib-19 REQUIRED)

# Unless it is told not to, Zig writes debugging information, and instruments what is built with -O0.
set(CMAKE_C_FLAGS_INIT "-O2 -g0 -fno-sanitize=undefined")
set(CMAKE_CXX_FLAGS_INIT "-O2 -g0 -fno-sanitize=undefined")
