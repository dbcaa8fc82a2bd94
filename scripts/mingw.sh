#!/usr/bin/env bash
# scripts/mingw.sh. Cross-builds Surefoot for Windows, and checks that it imports nothing but Windows' own DLLs.
# scripts/mingw.sh --test [PYTEST-ARGS...] makes both packages, and runs tests/windows under Wine.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/windows.sh
source "$root/scripts/windows.sh"
cd "$root"

[[ ${1---test} == --test ]] || die 2 "usage: scripts/mingw.sh [--test [PYTEST-ARGS...]]"

prepare_windows_build mingw
if (($# == 0)); then
  borrow_cuda_kernels
  build_for_windows mingw "${cuda_options[@]}"
  exit
fi

prepare_wine
# Wine's GPU APIs need a display, and its Media Foundation decodes through GStreamer.
install_packages xvfb gstreamer1.0-libav gstreamer1.0-plugins-{base,good,ugly}
configure release
cmake --build --preset release --target surefoot_cli synth_model
scripts/package.sh windows windows-arm64
prepare_windows_tests
cmake build/mingw -DSUREFOOT_BUILD_TESTS=ON
cmake --build --preset mingw
run_pytest release tests/windows --numprocesses "$(nproc)" "${@:2}"
