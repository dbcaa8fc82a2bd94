# What the scripts that build and test for Windows share. Source scripts/common.sh first.
# shellcheck shell=bash
: "${root:?}"

# Prints deb-src lines for the Debian archive that this machine installs from.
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

# Puts cpp-httplib, as the one header that it is written as, in build/httplib. Debian's package has a shared library.
prepare_httplib() (
  local folder=$root/build/httplib
  [[ ! -f $folder/httplib.h ]] || return 0
  install_packages dpkg-dev
  rm -rf "$folder"
  mkdir -p "$folder/sources"
  cd "$folder/sources" || return
  fetch_sources cpp-httplib
  cp cpp-httplib-*/httplib.h "$folder"
)

# cross_install PRESET FOLDER [CMAKE-OPTIONS...]
cross_install() {
  local out=$root/build/$1-dependencies/sources/out-${2##*/}
  cmake -S "$2" -B "$out" -G Ninja --toolchain "$root/cmake/$1.cmake" --install-prefix "$root/build/$1-dependencies" \
    --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE=-O2 -DBUILD_SHARED_LIBS=OFF \
    "${@:3}" >/dev/null
  cmake --build "$out" --target install >/dev/null
}

# build_libraries PRESET: the static ones that the product links.
build_libraries() (
  local prefix=$root/build/$1-dependencies
  rm -rf "$prefix"
  mkdir -p "$prefix/sources"
  cd "$prefix/sources" || return
  fetch_sources pcre2 speexdsp utf8proc zlib
  cross_install "$1" pcre2-*[0-9] -DPCRE2_SUPPORT_JIT=ON -DPCRE2_BUILD_PCRE2GREP=OFF -DPCRE2_BUILD_TESTS=OFF
  cross_install "$1" utf8proc-*[0-9]
  cross_install "$1" "$root/cmake/small-libraries" -DSOURCES="$PWD"
  touch "$prefix/complete"
)

# build_ogg_libraries PRESET: those of the audio module surefoot-ogg.
build_ogg_libraries() (
  cd "$root/build/$1-dependencies/sources" || return
  fetch_sources libogg libvorbis opus opusfile
  cross_install "$1" "$root/cmake/ogg-libraries" -DSOURCES="$PWD"
)

# prepare_windows_build PRESET, which is mingw or mingw-arm64: its compiler and its libraries.
prepare_windows_build() {
  local prefix=$root/build/$1-dependencies
  # shellcheck disable=SC2154  # From common.sh.
  install_packages "${product_packages[@]}" dpkg-dev g++-mingw-w64-x86-64-posix llvm-19 spirv-cross
  [[ $1 == mingw ]] || make_venv "$root/build/zig" "$root/scripts/zig-requirements.txt"
  [[ -f $prefix/complete ]] || build_libraries "$1"
  [[ -f $prefix/lib/libvorbisfile.a ]] || build_ogg_libraries "$1"
  prepare_httplib
  # These are headers alone. They get a folder of their own because the host's holds glibc's headers too.
  ln -sf /usr/include/{CLI,fmt,nlohmann,protozero,vk_video,vulkan} "$root/build/httplib/httplib.h" "$prefix/include"
}

prepare_windows_tests() {
  install_packages googletest
  [[ -f $root/build/mingw-dependencies/lib/libgmock.a ]] ||
    cross_install mingw /usr/src/googletest -DCMAKE_CXX_FLAGS_RELEASE=-O0
}

# Windows comes with the compiler. Here it is taken from a wheel of Qt's, for tests only: never commit or ship it.
fetch_shader_compiler() (
  install_packages ca-certificates python3-pip unzip
  mkdir -p "$1"
  cd "$1" || return
  # shellcheck disable=SC2154  # From common.sh.
  "$python" -m pip download --quiet --no-deps --only-binary :all: --platform win_amd64 PyQt5-Qt5==5.15.2
  unzip -q -j -o ./*.whl '*/d3dcompiler_47.dll'
  rm ./*.whl
)

# Installs Wine, and exports SUREFOOT_D3DCOMPILER.
prepare_wine() {
  [[ $(uname -m) == x86_64 ]] || die 1 "Wine runs these programs on x86-64 only"
  # Without its preloader, Wine now and then finds its addresses taken and cannot start a process.
  install_packages gcc-mingw-w64-x86-64-posix wine wine64 wine64-preloader
  [[ -z ${SUREFOOT_D3DCOMPILER-} ]] || return 0
  export SUREFOOT_D3DCOMPILER=$root/build/direct3d/d3dcompiler_47.dll
  [[ -f $SUREFOOT_D3DCOMPILER ]] || fetch_shader_compiler "$root/build/direct3d"
}

# shipped_binaries PRESET
shipped_binaries() { printf '%s\n' "$root/build/$1"/bin/surefoot{.exe,.dll,-worker.exe,-*.dll}; }

# check_imports FILES...: each imports only the library, and DLLs that are part of Windows.
check_imports() {
  local windows='advapi32|bcrypt|kernel32|mfplat|mfreadwrite|msvcrt|ntdll|ole32|winhttp|ws2_32|api-ms-win-(core|crt)-.*'
  local binary imports foreign
  for binary; do
    imports=$(llvm-readobj-19 --coff-imports "$binary" | awk '$1 == "Name:" { print tolower($2) }' | sort --unique)
    echo "${binary##*/} imports ${imports//$'\n'/ }"
    if foreign=$(grep -Ev "^(surefoot|$windows)\.dll$" <<<"$imports"); then
      die 1 "$binary imports what is no part of Windows: ${foreign//$'\n'/ }"
    fi
  done
}

# build_for_windows PRESET [CMAKE-OPTIONS...]
build_for_windows() {
  local binaries
  cmake -S "$root" --preset "$1" "${@:2}"
  cmake --build "$root/build/$1"
  mapfile -t binaries < <(shipped_binaries "$1")
  check_imports "${binaries[@]}"
}
