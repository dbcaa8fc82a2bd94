#!/usr/bin/env bash
# A compiler launcher, for tests of how a build from source is wired; compiling it all would take twenty minutes.
# Where this script's folder has the object from the build under test, the source is only preprocessed, which shows that
# its headers are found, and that object stands in. Each command is added to commands.log there.
set -euo pipefail

folder=$(dirname "$0")
words=("$@")
for index in "${!words[@]}"; do
  [[ ${words[index]} != -o ]] || object=${words[index + 1]}
done
borrowed=$folder/${object#_deps/surefoot-build/}
[[ -f $borrowed ]] || exec "$@"
echo "$*" >>"$folder/commands.log"
"$@" -M
cp "$borrowed" "$object"
