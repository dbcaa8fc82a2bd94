#!/usr/bin/env bash
# Cross-compiles what differs on Arm64 Linux. With --test it builds the whole product, and runs tests/arm64 under qemu.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/arm64-sysroot.sh
source "$root/scripts/arm64-sysroot.sh"
cd "$root"

[[ $* == "" || $* == --test ]] || die 2 "usage: scripts/arm64.sh [--test]"

if [[ $(uname -m) == aarch64 ]]; then
  echo "dev: nothing is cross-compiled, since this machine's own build is for Arm64" >&2
  exit 0
fi

prepare_arm64_build
cmake --preset arm64
cmake --build --preset arm64 --target surefoot-cpu-{baseline,dotprod,i8mm}
# The catalog's library takes minutes, so its source is only checked.
aarch64-linux-gnu-g++ --sysroot="$sysroot" -std=c++20 -fsyntax-only -Isrc -Iinclude src/devices/catalog.cpp
[[ $* == --test ]] || exit 0

# The tests compare with this machine's own build.
configure release
cmake --build --preset release --target surefoot_cli synth_model example_broadcast
scripts/package.sh linux-arm64
cmake --build --preset arm64 --target example_broadcast test_base test_conformance test_sharing
run_pytest release tests/arm64 --numprocesses "$(nproc)"
