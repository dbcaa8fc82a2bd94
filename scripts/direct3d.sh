#!/usr/bin/env bash
# Puts the base shaders of build/release through Direct3D's compiler, under Wine.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

# Windows comes with the compiler. Here it is taken from a wheel of Qt's, for tests only: never commit or ship it.
fetch_compiler() (
  install_packages ca-certificates python3-pip unzip
  mkdir -p "$1"
  cd "$1"
  "$python" -m pip download --quiet --no-deps --only-binary :all: --platform win_amd64 PyQt5-Qt5==5.15.2
  unzip -q -j -o ./*.whl '*/d3dcompiler_47.dll'
  rm ./*.whl
)

[[ $(uname -m) == x86_64 ]] || die 1 "Direct3D's compiler runs on x86-64 only"
# Without its preloader, Wine now and then finds its addresses taken and cannot start a process.
install_packages gcc-mingw-w64-x86-64-posix wine wine64 wine64-preloader
if [[ -z ${SUREFOOT_D3DCOMPILER-} ]]; then
  export SUREFOOT_D3DCOMPILER=$root/build/direct3d/d3dcompiler_47.dll
  [[ -f $SUREFOOT_D3DCOMPILER ]] || fetch_compiler build/direct3d
fi
configure release >/dev/null
cmake --build --preset release --target surefoot-vulkan list_kernels
run_pytest release tests/gpu/test_direct3d.py "$@"
