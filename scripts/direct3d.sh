#!/usr/bin/env bash
# Puts the base shaders of build/release through Direct3D's compiler, under Wine.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/windows.sh
source "$root/scripts/windows.sh"
cd "$root"

prepare_wine
configure release >/dev/null
cmake --build --preset release --target surefoot-vulkan list_kernels
run_pytest release tests/gpu/test_direct3d.py "$@"
