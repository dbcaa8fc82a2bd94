# How every package gets its files. Source scripts/common.sh and scripts/windows.sh first.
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

# build_for_package PLATFORM, which is linux, windows or windows-arm64. It sets `package_build` to the build's folder.
# A finished build that SUREFOOT_BUILD_DIR or SUREFOOT_WINDOWS_BUILD_DIR names is taken as it is.
build_for_package() {
  case $1 in
    linux)
      package_build=${SUREFOOT_BUILD_DIR:-$root/build/release}
      [[ -n ${SUREFOOT_BUILD_DIR-} ]] || build_product
      ;;
    windows)
      package_build=${SUREFOOT_WINDOWS_BUILD_DIR:-$root/build/mingw}
      [[ -z ${SUREFOOT_WINDOWS_BUILD_DIR-} ]] || return 0
      prepare_windows_build mingw
      choose_kernels
      build_for_windows mingw "${kernel_options[@]}"
      ;;
    windows-arm64)
      # shellcheck disable=SC2034  # For the caller.
      package_build=$root/build/mingw-arm64
      prepare_windows_build mingw-arm64
      build_for_windows mingw-arm64
      ;;
  esac
}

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
