# What ./dev, the scripts of this folder and .ci/run share. Set `root` to the checkout before sourcing it.
# shellcheck shell=bash
: "${root:?}"

# Debian's own, which sees Debian's python3-* packages whatever comes first on PATH.
python=/usr/bin/python3

product_packages=(
  ca-certificates cmake g++ ninja-build pkgconf
  libfmt-dev libpcre2-dev libprotozero-dev libutf8proc-dev nlohmann-json3-dev libspeexdsp-dev zlib1g-dev
  libsndfile1-dev libavcodec-dev libavformat-dev libswresample-dev
  libcli11-dev libcpp-httplib-dev libcurl4-openssl-dev libedit-dev libssl-dev
  glslc libvulkan-dev libvulkan1
)
test_packages=(
  libboost-context-dev libgmock-dev libgtest-dev libsimde-dev qemu-user
  python3-jinja2 python3-jsonschema python3-numpy python3-pexpect python3-pytest python3-pytest-xdist
  abigail-tools ffmpeg jq mesa-vulkan-drivers spirv-cross vulkan-validationlayers
)

# die STATUS MESSAGE
die() {
  echo "dev: $2" >&2
  exit "$1"
}

apt_get() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@")
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die 1 "there is no sudo; run this as root: apt-get $*"
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" </dev/null >&2
}

install_packages() {
  command -v dpkg-query >/dev/null || die 1 "this needs Debian's apt; see CONTRIBUTING.md for a build with plain CMake"
  local installed package missing=()
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "dev: installing ${missing[*]}" >&2
  # An unrelated source that is out of reach fails the update, but not the install.
  apt_get update || true
  apt_get install --yes --no-install-recommends "${missing[@]}"
}

# Mesa holds the drivers for AMD and Intel GPUs, and lavapipe for a machine with neither. It is large, so it comes only
# when a command asks for Vulkan by name and the loader would find no driver.
install_vulkan_driver_for() {
  [[ "$* --device=${SUREFOOT_DEVICE-}" =~ --(device|against)[=\ ][^\ ]*vulkan ]] || return 0
  [[ -z ${VK_ICD_FILENAMES-}${VK_DRIVER_FILES-} ]] || return 0
  local manifest
  for manifest in {/etc,/usr/local/share,/usr/share}/vulkan/icd.d/*.json; do
    [[ ! -e $manifest ]] || return 0
  done
  install_packages mesa-vulkan-drivers
}

# make_venv FOLDER REQUIREMENTS. The copy of REQUIREMENTS in FOLDER marks a finished install.
make_venv() {
  cmp --silent "$2" "$1/requirements.txt" && return 0
  install_packages ca-certificates python3-venv
  "$python" -m venv --clear "$1"
  "$1/bin/pip" install --quiet --requirement "$2"
  cp "$2" "$1/requirements.txt"
}

# conda_package PREFIX PROOF MICROMAMBA-ARGS...: makes that environment, unless the file PROOF is in it.
conda_package() {
  [[ ! -f $1/$2 ]] || return 0
  command -v micromamba >/dev/null || die 1 "$1 has no $2, and there is no micromamba to install it"
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:3}" >&2
}

# Lists the project's files that match the patterns, tracked or new, each ended by a NUL.
project_files() {
  local file
  git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then printf '%s\0' "$file"; fi
  done
}

clang_format() { project_files '*.c' '*.cpp' '*.cu' '*.h' '*.hpp' | xargs -0 clang-format-19 "$@"; }

# build_product [MORE-TARGETS...]
# Everything goes to stderr, and nothing is printed when there is nothing to do. The lock lets two commands of one
# pipeline start at the same time.
build_product() (
  cd "$root" || return
  mkdir -p build
  exec </dev/null >&2 9>build/dev.lock
  flock 9
  install_packages "${product_packages[@]}"
  if [[ ! -f build/release/build.ninja ]]; then
    cmake --preset release -DSUREFOOT_BUILD_TESTS=OFF
  elif [[ CMakePresets.json -nt build/release/build.ninja ]]; then
    cmake --preset release
  fi
  local targets=(src/all backends/all decoders/all apps/all "$@")
  [[ $(ninja -C build/release -n "${targets[@]}") == *"no work to do"* ]] || ninja -C build/release "${targets[@]}"
)

# configure PRESET [CMAKE-OPTIONS...], with the tests.
configure() {
  install_packages "${product_packages[@]}" "${test_packages[@]}"
  cmake --preset "$1" -DSUREFOOT_BUILD_TESTS=ON "${@:2}"
}

# Sets `cuda_options` so that another preset takes the CUDA kernels and the stand-in of build/release, which costs it no
# time, or has no CUDA back end where that build has none.
# shellcheck disable=SC2034  # For the caller.
borrow_cuda_kernels() {
  cuda_options=(-DSUREFOOT_CUDA_ARCHITECTURES=none)
  [[ -f $root/build/release/cuda/libcuda.so.1 ]] || return 0
  cuda_options=(-DSUREFOOT_CUDA_ARCHITECTURES=native "-DSUREFOOT_CUDA_KERNELS_FROM=$root/build/release")
}

# Prints the path of conda-forge's nvcc 12, which reaches back to Pascal and whose code runs on older drivers than that
# of 13. Prints nothing if there is no way to get it.
conda_nvcc() {
  local prefix=${SUREFOOT_CONDA_CUDA:-$root/build/conda-cuda}
  [[ -x $prefix/bin/nvcc ]] || command -v micromamba >/dev/null || return 0
  conda_package "$prefix" bin/nvcc cuda-nvcc-tools=12 cuda-nvcc-impl=12 cuda-cuobjdump=12 cuda-nvdisasm=12
  echo "$prefix/bin/nvcc"
}

# Builds the GPU modules once more, with every kernel, as build/every-variant/lib: CUDA's for all cards, and Vulkan's with
# conda-forge's glslc and headers, as Debian's are too old for cooperative matrices. It exports SUREFOOT_CONDA_VULKAN,
# where those and a newer lavapipe lie, and leaves it unset, with nothing built, if there is no way to get them.
# The Linux packages build the rest of the product there.
build_every_variant() {
  local nvcc prefix=${SUREFOOT_CONDA_VULKAN:-$root/build/conda-vulkan}
  if [[ ! -x $prefix/bin/glslc ]]; then
    [[ -z ${SUREFOOT_CONDA_VULKAN-} ]] || die 1 "SUREFOOT_CONDA_VULKAN is $prefix, which has no bin/glslc"
    command -v micromamba >/dev/null || return 0
    conda_package "$prefix" bin/glslc \
      'libvulkan-headers>=1.4' 'mesa-lavapipe>=26.2' 'shaderc>=2026.3' 'vulkan-validation-layers>=1.4'
  fi
  export SUREFOOT_CONDA_VULKAN=$prefix
  nvcc=$(conda_nvcc)
  cmake --preset release -B build/every-variant -DSUREFOOT_BUILD_APPS=ON -DSUREFOOT_BUILD_TESTS=OFF \
    -DSUREFOOT_GLSLC="$prefix/bin/glslc" -DSUREFOOT_vulkan_INCLUDE_DIR="$prefix/include" \
    -DSUREFOOT_CUDA_ARCHITECTURES=all ${nvcc:+"-DSUREFOOT_NVCC=$nvcc"}
  cmake --build build/every-variant --target backends/gpu/all surefoot-reference surefoot-worker
}

# run_ctest PRESET [ARGS...]
# ctest hides the output of a program that passes, so what it skipped, and which CPU tiers ran
# natively, are taken from the log.
run_ctest() {
  local status=0
  ctest --preset "$1" --parallel "$(nproc)" "${@:2}" || status=$?
  awk '/^\[ TIER/ { print }
       /^\[  SKIPPED \] .* \([0-9]+ ms\)$/ { print $0 ": " reason }
       previous ~ /: Skipped$/ { reason = $0 }
       { previous = $0 }' "build/$1/Testing/Temporary/LastTest.log"
  return "$status"
}

# run_pytest PRESET [ARGS...]
run_pytest() { SUREFOOT_BUILD_DIR=$root/build/$1 "$python" -m pytest "${@:2}"; }
