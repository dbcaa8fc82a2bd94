# Makes the programs run on this machine, and finds its GPUs.
# shellcheck shell=bash
: "${here:?}" "${work:?}"

# The machine's own libraries come first: a GPU's driver may need a later libstdc++, say, than the one in spare/. So
# only those that are missing or too old are put on the search path.
lend_libraries() {
  local library name complaints lent_more=yes
  mkdir "$work/lent"
  export LD_LIBRARY_PATH=$work/lent${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  for name in libvulkan.so.1 libEGL.so.1 libXext.so.6; do
    [[ -z $(LD_PRELOAD=$name "$BASH" -c : 2>&1) ]] || ln -s "$here/spare/$name" "$work/lent"
  done
  while [[ -n $lent_more ]]; do
    lent_more=
    complaints=$(
      shopt -s nullglob
      ldd "$here"/{bin,lib}/* "$work"/lent/* 2>&1
    )
    for library in "$here"/spare/*; do
      name=${library##*/}
      if [[ ! -e $work/lent/$name && $complaints =~ "$name"(\ =\>\ not\ found|:\ version\ |:\ no\ version\ ) ]]; then
        ln -s "$library" "$work/lent" && lent_more=yes
      fi
    done
  done
}

# Containers mount NVIDIA's driver where the loaders do not look.
use_container_driver() {
  local share=/usr/local/nvidia/share
  [[ -z ${VK_ICD_FILENAMES-}${VK_DRIVER_FILES-} && -f $share/vulkan/icd.d/nvidia_icd.json ]] || return 1
  export VK_ICD_FILENAMES=$share/vulkan/icd.d/nvidia_icd.json
  export __EGL_VENDOR_LIBRARY_FILENAMES=$share/glvnd/egl_vendor.d/10_nvidia.json
}

# Sets `devices` to the ids to check, and leaves their descriptions in $work/devices.json.
list_devices() {
  local gpus='[.devices[] | select(.id | test("^(cuda|vulkan):"))]' hardware='map(select(.kind != "software"))'
  local title="Find the GPUs" list=(surefoot devices --device "cuda,vulkan" --json)
  [[ ! -d /usr/local/nvidia/lib64 ]] || LD_LIBRARY_PATH+=:/usr/local/nvidia/lib64
  attempt "$title" 60 "${list[@]}" || return
  if [[ $(jq "$gpus | $hardware | all(.id | startswith(\"cuda\"))" "$work/out") == true ]] && use_container_driver; then
    attempt "$title" 60 "${list[@]}" || return
  fi
  cp "$work/out" "$work/devices.json"
  mapfile -t devices < <(jq --raw-output --arg only "${only-}" "$gpus
    | if \$only != \"\" then map(select(.id == \$only)) elif $hardware == [] then . else $hardware end
    | .[].id" "$work/devices.json")
  jq --raw-output '.devices[] | select(.id | test("^(cuda|vulkan)")) | "\(.id) \(.name): \(.reason)"' "$work/out" |
    detail "$title"
  ((${#devices[@]} == 0)) || return 0
  row "$title" FAILED "there is no ${only:-CUDA or Vulkan device}"
  return 1
}
