# The compiler and the libraries of the Arm64 Linux cross-build. Source scripts/common.sh first.
# shellcheck shell=bash
: "${root:?}"

sysroot=$root/build/arm64-sysroot
libraries=(
  libstdc++6 libfmt-dev libpcre2-dev libprotozero-dev libutf8proc-dev nlohmann-json3-dev libspeexdsp-dev zlib1g-dev
  libsndfile1-dev libcli11-dev libcpp-httplib-dev libcurl4-openssl-dev libedit-dev libssl-dev libvulkan-dev
  libgmock-dev libgtest-dev mesa-vulkan-drivers
)

# Unpacks Debian's arm64 packages and all that they depend on. apt gets a state of its own, in which nothing is
# installed, so the machine's architectures and lists stay as they are.
make_sysroot() {
  local state=$sysroot/apt package link
  rm -rf "$sysroot"
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)"
    -o Debug::NoLocking=true)
  # An unrelated source that is out of reach fails the update, but not the download.
  "${apt[@]}" update || true
  "${apt[@]}" install --download-only --no-install-recommends "${libraries[@]}"
  # The compiler has the C library's headers, of another patch level, and the two must not mix.
  rm -f "$state"/archives/libc6-dev_*.deb
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
  rm -rf "$state"
  # An absolute link would lead to the host's files.
  find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
    ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
  done
  echo "${libraries[*]}" >"$sysroot/packages"
}

prepare_arm64_build() {
  install_packages ca-certificates cmake g++-aarch64-linux-gnu ninja-build pkgconf
  [[ -f $sysroot/packages && $(<"$sysroot/packages") == "${libraries[*]}" ]] || make_sysroot
}
