#!/usr/bin/env bash
# ./dev format
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/dotnet.sh
source "$root/scripts/dotnet.sh"
cd "$root"

install_packages clang-format-19 git
make_venv build/linters scripts/lint-requirements.txt

clang_format -i
build/linters/bin/ruff check --quiet --select I --fix
build/linters/bin/ruff format --quiet
if has_dotnet; then dotnet_format; fi
