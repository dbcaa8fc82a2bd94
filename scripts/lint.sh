#!/usr/bin/env bash
# ./dev lint. Every linter runs, even after one has failed.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/windows.sh
source "$root/scripts/windows.sh"
# shellcheck source=scripts/arm64-sysroot.sh
source "$root/scripts/arm64-sysroot.sh"
# shellcheck source=scripts/dotnet.sh
source "$root/scripts/dotnet.sh"
cd "$root"

install_packages clang-format-19 clang-tidy-19 clang-tools-19 git shellcheck
make_venv build/linters scripts/lint-requirements.txt
configure lint >/dev/null
cmake --build build/lint --target surefoot_shaders >/dev/null

# tidy_platform PRESET: the sources that only that cross-build has.
tidy_platform() {
  cmake --preset "$1" -B "build/lint-$1" -DSUREFOOT_BUILD_TESTS=ON -DSUREFOOT_CUDA_ARCHITECTURES=none >/dev/null &&
    "$python" scripts/platform_sources.py build/lint "build/lint-$1" &&
    "$python" scripts/tidy.py "build/lint-$1/tidy"
}

failed=()
clang_format --dry-run --Werror || failed+=(clang-format)
project_files dev .ci/run benchmarks/gpu-check/run '*.sh' | xargs -0 shellcheck --external-sources ||
  failed+=(shellcheck)
build/linters/bin/ruff check || failed+=("ruff check")
build/linters/bin/ruff format --check || failed+=("ruff format")
build/linters/bin/mypy || failed+=(mypy)
if has_dotnet; then
  (lint_dotnet) || failed+=(dotnet)
else
  echo "dev: C# is skipped, since there is no micromamba to install the .NET SDK" >&2
fi
"$python" scripts/tidy.py build/lint || failed+=(clang-tidy)
if [[ $(uname -m) == x86_64 ]]; then
  prepare_windows_build mingw
  prepare_windows_tests
  tidy_platform mingw || failed+=("clang-tidy for Windows")
  prepare_arm64_build
  tidy_platform arm64 || failed+=("clang-tidy for Arm64")
fi
((${#failed[@]} == 0)) || die 1 "failed: ${failed[*]}"
