#!/usr/bin/env bash
# ./dev gpu-check. Makes a folder that needs nothing but glibc, bash and a GPU's driver: see benchmarks/README.md.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

(($# == 0)) || die 2 "usage: ./dev gpu-check"
folder=dist/surefoot-gpu-check
most_bytes=60000000

# Libraries that are opened at run time: the loader, and two that NVIDIA's driver needs and containers leave out.
opened=(libvulkan.so.1 libEGL.so.1 libXext.so.6)

# The system's libraries that the arguments need, but for glibc's.
libraries_of() {
  ldd "$@" | awk '$2 == "=>" && $3 ~ /^(\/usr)?\/lib/ { print $3 }' | sort --unique |
    grep -Ev '/(ld-linux.*|libc|libdl|libm|libpthread|libresolv|librt)\.so'
}

# carry FILE FOLDER, with the notice of the package that it comes from.
carry() {
  local package
  cp --dereference "$1" "$2"
  package=$(dpkg-query --search "*$(readlink -f "$1" | sed 's|^/usr||')" | head -n 1 | cut -d : -f 1)
  cp "/usr/share/doc/$package/copyright" "$folder/licences/$package"
  dpkg-query --show --showformat '${Package}: ${source:Package} ${source:Version}\n' "$package" \
    >>"$folder/licences/SOURCES"
}

oldest_glibc_for() { objdump -T "$@" | grep -Po '\bGLIBC_\K[0-9.]+' | sort --version-sort | tail -n 1; }

install_packages git jq libegl1 libxext6
configure release
cmake --build --preset release --target surefoot_cli synth_model test_conformance
build_every_variant
modules=build/every-variant/lib
variants="It holds every kernel variant."
if [[ -z ${SUREFOOT_CONDA_VULKAN-} ]]; then
  modules=build/release/lib
  variants="There was no micromamba to fetch compilers, so it lacks Vulkan's cooperative-matrix kernels, and has CUDA's"
  variants+=" only as far as this machine builds them."
fi

rm -rf "$folder"
mkdir -p "$folder"/{bin,lib,licences,spare}
cp benchmarks/gpu-check/* "$folder"
cp build/release/bin/{surefoot,synth_model,test_conformance} "$folder/bin"
cp --dereference build/release/lib/{libsurefoot.so.1,surefoot-reference.so,surefoot-worker} "$folder/lib"
find "$modules" \( -name surefoot-cuda.so -o -name surefoot-vulkan.so \) -exec cp --target-directory "$folder/lib" {} +
find build/release/lib -name 'surefoot-cpu-*.so' ! -name '*-twin.so' -exec cp --target-directory "$folder/lib" {} +
strip "$folder"/{bin,lib}/*

cp LICENSE THIRD_PARTY_NOTICES.md "$folder/licences"
cp /usr/share/doc/libgtest-dev/copyright "$folder/licences/googletest"
cp --recursive --dereference /usr/share/common-licenses "$folder/licences"
carry /usr/bin/jq "$folder/bin"
system=/usr/lib/$(gcc -print-multiarch)
mapfile -t needed < <(libraries_of "$folder"/{bin,lib}/* "${opened[@]/#/$system/}")
for library in "${needed[@]}" "${opened[@]/#/$system/}"; do carry "$library" "$folder/spare"; done
sort --unique --output "$folder/licences/SOURCES"{,}

glibc=$(oldest_glibc_for "$folder"/{bin,lib}/*)
spare_glibc=$(oldest_glibc_for "$folder"/spare/*)
cat >"$folder/README" <<END
Surefoot's GPU check, from commit $(git describe --always --dirty 2>/dev/null || echo unknown). $variants

Run ./run, which takes up to 9 minutes a GPU and writes gpu-check-report.md; ./run --help lists its options.

It needs Linux on $(uname -m), bash, coreutils, a GPU's driver and glibc $glibc.
The libraries in spare/ are used only where the machine lacks its own, and some of them need glibc $spare_glibc.
They and jq are Debian's, unchanged. licences/ has their notices, and licences/SOURCES names their source packages.
END

bytes=$(du --bytes --summarize "$folder" | cut -f 1)
((bytes < most_bytes)) || die 1 "$folder takes $bytes bytes, over its limit of $most_bytes"
cat "$folder/README" >&2
echo "$root/$folder: $((bytes / 1000000)) MB"
