#!/usr/bin/env bash
# ./dev test [--all]
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

[[ $* == "" || $* == --all ]] || die 2 "usage: ./dev test [--all]"

# Sets SUREFOOT_LLAMA_CPP to a folder with llama.cpp's tools, where there is a way to get them.
find_llama_cpp() {
  local prefix=$root/build/llama.cpp
  [[ -z ${SUREFOOT_LLAMA_CPP-} ]] || return 0
  [[ -x $prefix/bin/llama-perplexity ]] || command -v micromamba >/dev/null || return 0
  conda_package "$prefix" bin/llama-perplexity 'llama.cpp=9222=cpu*'
  export SUREFOOT_LLAMA_CPP=$prefix/bin
}

configure release
cmake --build --preset release

status=0
run_ctest release || status=1
run_pytest release --numprocesses "$(nproc)" || status=1
if [[ $* == --all ]]; then
  make_venv build/oracles scripts/oracle-requirements.txt
  find_llama_cpp
  build_every_variant
  python=build/oracles/bin/python run_pytest release tests/oracles --numprocesses "$(nproc)" --dist loadgroup || status=1
  scripts/sanitize.sh --slow || status=1
  if [[ $(uname -m) == x86_64 ]]; then
    scripts/direct3d.sh || status=1
    scripts/mingw.sh --test || status=1
    scripts/arm64.sh --test || status=1
  fi
  install_packages chromium-driver fonts-dejavu-core python3-selenium
  run_pytest release tests/server/browser || status=1
  install_packages bash-completion fish git man-db python3-venv zsh
  run_pytest release tests/packages || status=1
fi
exit "$status"
