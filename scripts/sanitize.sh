#!/usr/bin/env bash
# scripts/sanitize.sh [--slow]. Runs the tests under the sanitizers: with --slow, those that .ci/run has no time for.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

[[ $* == "" || $* == --slow ]] || die 2 "usage: scripts/sanitize.sh [--slow]"

# By default a sanitizer's finding exits with 1, which a test of bad input would take for the expected refusal.
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1

borrow_cuda_kernels
configure asan "${cuda_options[@]}"
cmake --build --preset asan
# The shaders are those of build/release, so lavapipe need not compile them again.
mkdir -p build/release/tests/mesa-cache
[[ -e build/asan/tests/mesa-cache ]] || ln -s ../../release/tests/mesa-cache build/asan/tests/mesa-cache
if [[ $* == --slow ]]; then
  # The base variants of the kernels run the same host code as the fast ones.
  run_ctest asan --tests-regex 'conformance_(vulkan_integer_dot|cuda_cooperative)'
  run_pytest asan --numprocesses "$(nproc)" -m "not native" tests/gpu tests/selection
  configure tsan
  cmake --build --preset tsan
  run_ctest tsan
else
  run_ctest asan --exclude-regex 'conformance_(vulkan|cuda)'
  run_pytest asan --numprocesses "$(nproc)" -m "not native" --ignore tests/gpu --ignore tests/selection
fi
