#!/usr/bin/env bash
# ./dev package [KIND...]. Makes packages in dist/, or in SUREFOOT_DIST_DIR, and prints their paths: see docs/packages.md.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
# shellcheck source=scripts/windows.sh
source "$root/scripts/windows.sh"
# shellcheck source=scripts/arm64-sysroot.sh
source "$root/scripts/arm64-sysroot.sh"
# shellcheck source=scripts/staging.sh
source "$root/scripts/staging.sh"
# shellcheck source=scripts/dotnet.sh
source "$root/scripts/dotnet.sh"
cd "$root"

kinds="nuget|wheel|wheel-windows|linux|linux-arm64|windows|windows-arm64"
if (($# == 0)); then
  # shellcheck disable=SC2086  # Each is a word.
  set -- ${kinds//|/ }
  if ! has_dotnet; then
    echo "dev: the NuGet package is left out, since there is no micromamba to install the .NET SDK" >&2
    shift
  fi
fi
[[ " $*" =~ ^(\ ($kinds))+$ ]] || die 2 "usage: ./dev package [$kinds]..."

umask 022
dist=$(realpath --canonicalize-missing "${SUREFOOT_DIST_DIR:-dist}")
mkdir -p "$dist"
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
components=(runtime cli development documentation)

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

# make_zip PLATFORM PROCESSOR DLLTOOL-MACHINE
make_zip() {
  local name
  name=surefoot-$(version_of "$package_build")-windows-$2
  stage "$1" "$package_build" "$scratch/$name" "${components[@]}"
  import_library "$scratch/$name/surefoot.dll" "$3" "$scratch/$name/lib/surefoot.lib"
  cmake -E chdir "$scratch" cmake -E tar cf "$dist/$name.zip" --format=zip "$name"
  echo "$dist/$name.zip"
}

# make_tarball PROCESSOR
make_tarball() {
  local name
  name=surefoot-$(version_of "$package_build")-linux-$1
  stage linux "$package_build" "$scratch/$name" "${components[@]}"
  tar --create --gzip --file "$dist/$name.tar.gz" --directory "$scratch" --sort=name --owner=0 --group=0 "$name"
  echo "$dist/$name.tar.gz"
}

# dependencies_of FOLDER: the fields Depends and Recommends, from the symbols that the binaries in FOLDER use.
# FFmpeg is large, and only video files and the rarer audio formats need it.
dependencies_of() (
  local file needed=() optional=()
  for file in "$1"/*; do
    if [[ $file == *ffmpeg* ]]; then optional+=("$file"); else needed+=("$file"); fi
  done
  cd "$scratch"
  mkdir -p debian
  touch debian/control
  echo "libcurl 4 libcurl4 (>= 7.85)" >debian/shlibs.local # No symbol shows which of its options are used.
  dpkg-shlibdeps -O --warnings=0 -xsurefoot "${needed[@]}" -dRecommends "${optional[@]}" |
    sed -E 's/^shlibs:(\w+)=/\1: /'
)

make_deb() {
  local version architecture tree=$scratch/deb
  install_packages dpkg-dev
  version=$(version_of "$package_build")
  architecture=$(dpkg --print-architecture)
  stage linux "$package_build" "$tree/usr" "${components[@]}"
  find "$tree" -path '*/man/*' -type f -exec gzip --best --no-name {} +
  mv "$tree"/usr/share/zsh/{site-functions,vendor-completions} # Where Debian's zsh looks.
  cat LICENSE THIRD_PARTY_NOTICES.md >"$tree/usr/share/doc/surefoot/copyright"
  mkdir "$tree/DEBIAN"
  echo "activate-noawait ldconfig" >"$tree/DEBIAN/triggers"
  echo "libsurefoot ${version%%.*} surefoot (>= $version)" >"$tree/DEBIAN/shlibs"
  {
    echo "Package: surefoot"
    echo "Version: $version"
    echo "Architecture: $architecture"
    echo "Installed-Size: $(du --summarize --apparent-size --block-size=1K "$tree/usr" | cut -f 1)"
    dependencies_of "$tree"/usr/lib*/surefoot-[0-9]*
    cat cmake/package/debian-control
  } >"$tree/DEBIAN/control"
  dpkg-deb --root-owner-group --build "$tree" "$dist/surefoot_${version}_$architecture.deb" >/dev/null
  echo "$dist/surefoot_${version}_$architecture.deb"
}

# make_wheel PLATFORM. pyproject.toml would compile the binaries; here they are staged among the package's own files.
make_wheel() {
  local tree=$scratch/wheel-$1 tools=$root/build/wheel-tools/bin tag=win_amd64 wheel
  make_venv build/wheel-tools scripts/wheel-requirements.txt >&2
  install_packages jq
  mkdir "$tree"
  cp --recursive --parents pyproject.toml CMakeLists.txt LICENSE THIRD_PARTY_NOTICES.md docs/python.md bindings/python "$tree"
  stage "$1" "$package_build" "$tree/bindings/python/surefoot/bundle" bundle bundle-cli
  "$tools/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$tree" "$tree" \
    --config-settings wheel.cmake=false --config-settings wheel.platlib=true >&2
  wheel=$(echo "$tree"/*.whl)
  # It is manylinux only if the binaries need no library beyond that policy's.
  [[ $1 != linux ]] || tag=$("$tools/auditwheel" show --json "$wheel" | jq --raw-output --exit-status .overall_tag)
  wheel=$("$tools/wheel" tags --platform-tag "$tag" "$wheel")
  cp "$tree/$wheel" "$dist"
  echo "$dist/$wheel"
}

make_nuget() {
  local -A runtimes=([linux]=linux-x64 [linux-arm64]=linux-arm64 [windows]=win-x64 [windows-arm64]=win-arm64)
  local tree=$scratch/nuget platforms=${SUREFOOT_NUGET_PLATFORMS:-${!runtimes[*]}} platform native package
  [[ $(uname -m) == x86_64 ]] || die 1 "the NuGet package is built on x86-64"
  for platform in $platforms; do
    [[ -v runtimes[$platform] ]] || die 2 "SUREFOOT_NUGET_PLATFORMS has $platform, which is none of: ${!runtimes[*]}"
  done
  prepare_dotnet
  mkdir -p "$tree/notices"
  for platform in $platforms; do
    native=$tree/runtimes/${runtimes[$platform]}/native
    build_for_package "$platform"
    stage "$platform" "$package_build" "$native" bundle
    # All that stays in that folder is copied into every app.
    mv "$native"/{LICENSE,THIRD_PARTY_NOTICES.md} "$tree"
    find "$native" -name RUNTIME_NOTICES.txt -exec mv {} "$tree/notices/${runtimes[$platform]}.txt" ';'
  done
  dotnet pack bindings/dotnet --verbosity quiet --artifacts-path "$scratch/dotnet" --output "$scratch/packed" \
    -p:NativeFolder="$tree" >&2
  package=$(basename "$scratch"/packed/*.nupkg)
  mv "$scratch/packed/$package" "$dist"
  echo "$dist/$package"
}

for kind; do
  platform=${kind/%wheel/linux}
  platform=${platform#wheel-}
  [[ $kind == nuget ]] || build_for_package "$platform"
  case $kind in
    nuget) make_nuget ;;
    wheel*) make_wheel "$platform" ;;
    linux)
      make_tarball "$(uname -m)"
      make_deb
      ;;
    linux-arm64) make_tarball aarch64 ;;
    windows) make_zip windows x64 i386:x86-64 ;;
    windows-arm64) make_zip windows-arm64 arm64 arm64 ;;
  esac
done
