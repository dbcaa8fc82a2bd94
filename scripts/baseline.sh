#!/usr/bin/env bash
# Records this version's interface in tests/compatibility, for later versions to be held to: see docs/stability.md.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/dotnet.sh
source "$root/scripts/dotnet.sh"
cd "$root"

configure release
cmake --build --preset release --target surefoot_cli release_client
release=$(PYTHONPATH=tests/support:bindings/python "$python" tests/compatibility/interface.py "$root/build/release")
lint_dotnet
public_names build/dotnet/lint/bin/Surefoot/debug/Surefoot.Managed.dll >"$release/dotnet.txt"
