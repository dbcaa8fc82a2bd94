#!/usr/bin/env bash
# Records this version's interface in tests/compatibility, for later versions to be held to: see docs/stability.md.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

configure release
cmake --build --preset release --target surefoot_cli release_client
PYTHONPATH=tests/support:bindings/python "$python" tests/compatibility/interface.py "$root/build/release"
