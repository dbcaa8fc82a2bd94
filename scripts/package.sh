#!/usr/bin/env bash
# ./dev package PLATFORM... Makes a zip in dist/ for each: see docs/platforms.md.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/windows.sh
source "$root/scripts/windows.sh"
cd "$root"

[[ " $*" =~ ^(\ windows(-arm64)?)+$ ]] || die 2 "usage: ./dev package windows|windows-arm64..."

# Sets `kernel_options` so that a build has every GPU kernel that this machine can compile.
choose_kernels() {
  install_packages "${product_packages[@]}"
  build_every_variant
  kernel_options=(-DSUREFOOT_CUDA_ARCHITECTURES=all -DSUREFOOT_CUDA_KERNELS_FROM=)
  if [[ -z ${SUREFOOT_CONDA_VULKAN-} ]]; then
    echo "dev: without micromamba, the package lacks Vulkan's newer kernels, and CUDA unless nvcc is here" >&2
    return 0
  fi
  kernel_options+=("-DSUREFOOT_CUDA_KERNELS_FROM=$root/build/every-variant" "-DSUREFOOT_NVCC=$(conda_nvcc)"
    "-DSUREFOOT_GLSLC=$SUREFOOT_CONDA_VULKAN/bin/glslc" "-DSUREFOOT_vulkan_INCLUDE_DIR=$SUREFOOT_CONDA_VULKAN/include")
}

# import_library DLL MACHINE FILE, in the form that both Microsoft's linker and mingw's take.
import_library() {
  {
    echo "LIBRARY ${1##*/}"
    echo EXPORTS
    llvm-readobj-19 --coff-exports "$1" | awk '$1 == "Name:" { print $2 }'
  } >"$3.def"
  llvm-dlltool-19 -m "$2" -d "$3.def" -l "$3"
  rm "$3.def"
}

# package_windows PRESET PROCESSOR DLLTOOL-MACHINE RUNTIME-NOTICES...
package_windows() {
  local version name folder
  version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "build/$1/CMakeCache.txt")
  name=surefoot-$version-windows-$2
  folder=dist/$name
  rm -rf "$folder" "$folder.zip"
  mkdir -p "$folder"/{include/surefoot,lib}
  shipped_binaries "$1" | xargs -d '\n' cp -t "$folder"
  # Zig's linker keeps symbols in files of their own.
  [[ $1 != mingw ]] || x86_64-w64-mingw32-strip "$folder"/*.{dll,exe}
  import_library "$folder/surefoot.dll" "$3" "$folder/lib/surefoot.lib"
  cp include/surefoot/{status.h,{surefoot,speech,compute,verify}.{h,hpp}} "$folder/include/surefoot"
  cp -r LICENSE README.md THIRD_PARTY_NOTICES.md docs "$folder"
  cat "${@:4}" >"$folder/RUNTIME_NOTICES.txt"
  (cd dist && cmake -E tar cf "$name.zip" --format=zip "$name")
  rm -r "$folder"
  echo "$folder.zip"
}

for platform; do
  if [[ $platform == windows ]]; then
    prepare_windows_build mingw
    choose_kernels
    build_for_windows mingw "${kernel_options[@]}"
    package_windows mingw x64 i386:x86-64 /usr/share/doc/{mingw-w64-common,gcc-mingw-w64-base}/copyright
  else
    prepare_windows_build mingw-arm64
    build_for_windows mingw-arm64
    package_windows mingw-arm64 arm64 arm64 \
      build/zig/lib/python3*/site-packages/ziglang/{LICENSE,lib/libc/mingw/COPYING,lib/{libcxx,libcxxabi,libunwind}/LICENSE.TXT}
  fi
done
