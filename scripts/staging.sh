# How every package gets its files. Source scripts/common.sh, windows.sh and arm64-sysroot.sh first.
# shellcheck shell=bash
: "${root:?}"

# Sets `kernel_options` so that a build has every GPU kernel that this machine can compile.
choose_kernels() {
  # shellcheck disable=SC2154  # From common.sh.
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

# build_for_package PLATFORM, which is linux, linux-arm64, windows or windows-arm64, with every back end. It sets
# `package_build` to the build's folder.
build_for_package() {
  local httplib=-DSUREFOOT_httplib_INCLUDE_DIR=$root/build/httplib
  choose_kernels
  prepare_httplib
  case $1 in
    linux)
      package_build=$root/build/every-variant
      if [[ -z ${SUREFOOT_CONDA_VULKAN-} ]]; then
        package_build=$root/build/release
        build_product
      fi
      cmake "$package_build" "$httplib"
      cmake --build "$package_build" --target surefoot_cli
      ;;
    linux-arm64)
      package_build=$root/build/arm64
      prepare_arm64_build
      cmake -S "$root" --preset arm64 "${kernel_options[@]}" "$httplib"
      cmake --build "$package_build" --target surefoot_cli
      ;;
    windows*)
      package_build=$root/build/${1/windows/mingw}
      prepare_windows_build "${1/windows/mingw}"
      build_for_windows "${1/windows/mingw}" "${kernel_options[@]}"
      ;;
  esac
} >&2

# version_of BUILD
version_of() { sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$1/CMakeCache.txt"; }

# stage PLATFORM BUILD FOLDER COMPONENT...: installs those of cmake/install.cmake, without their symbols.
stage() {
  local component strip=(--strip) notices=()
  case $1 in
    windows) notices=(/usr/share/doc/{mingw-w64-common,gcc-mingw-w64-base}/copyright) ;;
    windows-arm64)
      strip=() # Zig's linker keeps symbols in files of their own.
      notices=("$root"/build/zig/lib/python3*/site-packages/ziglang/{LICENSE,lib/libc/mingw/COPYING,lib/{libcxx,libcxxabi,libunwind}/LICENSE.TXT})
      ;;
  esac
  for component in "${@:4}"; do
    cmake --install "$2" --prefix "$3" --component "$component" "${strip[@]}" >/dev/null
  done
  # Those builds hold their compiler's runtime.
  ((${#notices[@]} == 0)) || cat "${notices[@]}" >"$3/RUNTIME_NOTICES.txt"
}
