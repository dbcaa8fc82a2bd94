#!/usr/bin/env bash
# Cross-compiles what differs on Arm64 Linux. With --test it builds the whole product, and runs tests/arm64 under qemu.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

[[ $* == "" || $* == --test ]] || die 2 "usage: scripts/arm64.sh [--test]"

if [[ $(uname -m) == aarch64 ]]; then
  echo "dev: nothing is cross-compiled, since this machine's own build is for Arm64" >&2
  exit 0
fi

sysroot=$root/build/arm64-sysroot
libraries=(
  libstdc++6 libfmt-dev libpcre2-dev libutf8proc-dev nlohmann-json3-dev libspeexdsp-dev zlib1g-dev
  libsndfile1-dev libcli11-dev libcurl4-openssl-dev libedit-dev libssl-dev libgmock-dev libgtest-dev
)

# Unpacks Debian's arm64 packages and all that they depend on. apt gets a state of its own, in which nothing is
# installed, so the machine's architectures and lists stay as they are.
make_sysroot() {
  local state=$sysroot/apt package link
  rm -rf "$sysroot"
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)"
    -o Debug::NoLocking=true)
  # An unrelated source that is out of reach fails the update, but not the download.
  "${apt[@]}" update || true
  "${apt[@]}" install --download-only --no-install-recommends "${libraries[@]}"
  # The compiler has the C library's headers, of another patch level, and the two must not mix.
  rm -f "$state"/archives/libc6-dev_*.deb
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
  rm -rf "$state"
  # An absolute link would lead to the host's files.
  find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
  done
  echo "${libraries[*]}" >"$sysroot/packages"
}

install_packages ca-certificates cmake g++-aarch64-linux-gnu ninja-build pkgconf
[[ -f $sysroot/packages && $(<"$sysroot/packages") == "${libraries[*]}" ]] || make_sysroot
cmake --preset arm64
cmake --build --preset arm64 --target surefoot-cpu-{baseline,dotprod,i8mm}
# The catalog's library takes minutes, so its source is only checked.
aarch64-linux-gnu-g++ --sysroot="$sysroot" -std=c++20 -fsyntax-only -Isrc -Iinclude src/devices/catalog.cpp
[[ $* == --test ]] || exit 0

# The tests compare with this machine's own build.
configure release
cmake --build --preset release --target surefoot_cli synth_model
cmake --build --preset arm64 --target surefoot_cli test_base test_conformance test_sharing
run_pytest release tests/arm64 --numprocesses "$(nproc)"
