#!/usr/bin/env bash
# ./dev fuzz [NAME] [SECONDS]. The corpus of each fuzzer grows from run to run in build/fuzz/corpus/NAME.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

name=
if [[ ! ${1-0} =~ ^[0-9]+$ ]]; then
  name=$1
  shift
fi
seconds=${1-60}
[[ $# -le 1 && $seconds =~ ^[1-9][0-9]*$ ]] || die 2 "usage: ./dev fuzz [NAME] [SECONDS]"

install_packages clang-19 libclang-rt-19-dev llvm-19
configure fuzz
mapfile -t names < <(ninja -C build/fuzz -t targets all | sed -n 's|^bin/fuzz_\([^:]*\):.*|\1|p')
if [[ -n $name ]]; then
  [[ " ${names[*]} " == *" $name "* ]] || die 2 "there is no fuzzer $name; choose from: ${names[*]}"
  names=("$name")
fi
cmake --build --preset fuzz --target "${names[@]/#/fuzz_}"

for name in "${names[@]}"; do
  mkdir -p "build/fuzz/corpus/$name"
  "build/fuzz/bin/fuzz_$name" "build/fuzz/corpus/$name" -max_total_time="$seconds" -timeout=10 \
    -artifact_prefix="build/fuzz/$name-"
done
