#!/usr/bin/env bash
# Cross-builds the library and its modules for Windows, and checks that they import nothing but Windows' own DLLs.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=scripts/common.sh
source "$root/scripts/common.sh"
cd "$root"

prefix=$root/build/mingw-dependencies

# Prints deb-src lines for the Debian archive that this machine installs from. The security archive is left out: not
# every mirror carries its sources, and this build is checked but not shipped.
source_archives() {
  # shellcheck disable=SC2016  # The fields are apt's.
  apt-get indextargets --format '$(REPO_URI) $(RELEASE) main' 'Label: Debian' 'Component: main' 'Created-By: Packages' |
    sort --unique | sed 's|^|deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |'
}

# Unpacks source packages into the working directory, and leaves the machine's apt settings as they are.
fetch_sources() {
  [[ -n $(source_archives) ]] || apt_get update || true
  source_archives >sources.list
  mkdir -p lists/partial cache
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source "$@"
}

# cross_install FOLDER [CMAKE-OPTIONS...]
cross_install() {
  cmake -S "$1" -B "$1/out" -G Ninja --toolchain "$root/cmake/mingw.cmake" --install-prefix "$prefix" \
    --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 -DBUILD_SHARED_LIBS=OFF "${@:2}"
  cmake --build "$1/out" --target install >/dev/null
}

build_dependencies() (
  rm -rf "$prefix"
  mkdir -p "$prefix/sources" "$prefix/include"
  cd "$prefix/sources"
  fetch_sources pcre2 speexdsp utf8proc
  cross_install pcre2-*/ -DPCRE2_SUPPORT_JIT=ON -DPCRE2_BUILD_PCRE2GREP=OFF -DPCRE2_BUILD_TESTS=OFF
  cross_install utf8proc-*/
  cd speexdsp-*/
  autoreconf --install >/dev/null 2>&1
  ./configure --quiet --host=x86_64-w64-mingw32 --prefix="$prefix" --disable-shared --disable-examples >/dev/null
  make --silent install >/dev/null
)

check_imports() {
  local binary imports foreign
  for binary in build/mingw/bin/*.{dll,exe}; do
    imports=$(x86_64-w64-mingw32-objdump --private-headers "$binary" | awk '/DLL Name:/ { print tolower($3) }')
    echo "$binary imports ${imports//$'\n'/ }"
    if foreign=$(grep -Ev '^(advapi32|kernel32|msvcrt|ntdll|psapi|api-ms-win-core-.*)\.dll$' <<<"$imports"); then
      die 1 "$binary imports what is no part of Windows: ${foreign//$'\n'/ }"
    fi
  done
}

install_packages "${product_packages[@]}" automake dpkg-dev g++-mingw-w64-x86-64-posix libtool libz-mingw-w64-dev make
[[ -f $prefix/lib/libspeexdsp.a ]] || build_dependencies
# These are headers alone. They get a folder of their own because the host's holds glibc's headers too.
ln -sf /usr/include/{fmt,nlohmann,vk_video,vulkan} "$prefix/include"
ln -sf /usr/x86_64-w64-mingw32/include/{zconf,zlib}.h "$prefix/include"
ln -sf /usr/x86_64-w64-mingw32/lib/libz.a "$prefix/lib"
borrow_cuda_kernels
cmake --preset mingw "${cuda_options[@]}"
cmake --build --preset mingw
check_imports
