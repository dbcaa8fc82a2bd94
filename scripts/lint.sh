#!/usr/bin/env bash
# ./dev lint. Every linter runs, even after one has failed.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

install_packages clang-format-19 clang-tidy-19 clang-tools-19 git shellcheck
make_venv build/linters scripts/lint-requirements.txt
configure lint >/dev/null
cmake --build build/lint --target surefoot_shaders >/dev/null

failed=()
clang_format --dry-run --Werror || failed+=(clang-format)
project_files dev .ci/run benchmarks/gpu-check/run '*.sh' | xargs -0 shellcheck --external-sources ||
  failed+=(shellcheck)
build/linters/bin/ruff check || failed+=("ruff check")
build/linters/bin/ruff format --check || failed+=("ruff format")
build/linters/bin/mypy || failed+=(mypy)
"$python" scripts/tidy.py build/lint || failed+=(clang-tidy)
((${#failed[@]} == 0)) || die 1 "failed: ${failed[*]}"
