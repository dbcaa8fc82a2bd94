# The checks and measurements of one device, `device`. The most telling come first, in case time runs out.
# shellcheck shell=bash
: "${work:?}"

# In the order in which the benchmark turns them on.
features=(subgroups fp16 integer_dot cooperative_matrix early_launch)
model=$work/model.gguf
synthesised=

about_device() { jq --raw-output --arg id "${device:?}" ".devices[] | select(.id == \$id) | $1" "$work/devices.json"; }
has_feature() { [[ " $(about_device '.features | join(" ")') " == *" $1 "* ]]; }
from_output() { jq --raw-output "def tenths: . * 10 | round / 10; $1" "$work/out"; }

# synthesise SHAPE FORMAT [LAYERS]
synthesise() {
  [[ $synthesised != "$*" ]] || return 0
  synthesised=
  attempt "Write $*" 120 synth_model "$1" "$2" "$model" "${@:3}" && synthesised=$*
}

# bench TITLE SECONDS OPTIONS...
bench() { attempt "$1" "$2" surefoot bench "$model" --device "$device" --strict --json "${@:3}"; }

# measure TITLE OPTIONS...
measure() {
  bench "$1" 45 "${sizes[@]}" "${@:2}" || return
  row "$1" measured \
    "$(from_output '"prefill \(.prefill_tps | round) tokens/s, decode \(.decode_tps | tenths) tokens/s"')"
}

judge_bandwidth() {
  local title="Decode against the target" share=${target:-75} reached
  [[ -n ${target-} || $(about_device .name) != *H[12]00* ]] || share=30
  reached=$(from_output '.decode_tps * .per_token.weight_bytes_read / 1e9')
  if [[ $large != llama2-7b ]]; then
    row "$title" skipped "the target is for llama2-7b on a GPU, with 5 GB free on it and 4 GB under TMPDIR"
  elif [[ -z ${bandwidth-} ]]; then
    row "$title" skipped \
      "no --bandwidth was given: $share% is met up to $(from_output "$reached * 100 / $share | round") GB/s"
  else
    row "$title" "$(from_output "if $reached * 100 >= $share * $bandwidth then \"passed\" else \"TOO SLOW\" end")" \
      "$(from_output "$reached * 100 / $bandwidth | tenths")% of $bandwidth GB/s, against a target of $share%"
  fi
}

# judge_speed PHASE TARGET, in tokens a second.
judge_speed() {
  row "${1^} against the H100's target" "$(from_output "if .$1_tps >= $2 then \"passed\" else \"TOO SLOW\" end")" \
    "$(from_output ".$1_tps | round") tokens/s, against a target of $2"
}

measure_large_model() {
  synthesise "$large" Q4_0 && bench "Speed, $large Q4_0" 120 "${sizes[@]}" || return
  row "Decode, $large Q4_0" measured "$(from_output '"\(.decode_tps | tenths) tokens/s over \(.decode_tokens) tokens: "
    + "\(.decode_tps * .per_token.weight_bytes_read / 1e7 | round / 100) GB/s of weights"')"
  if [[ $device == cuda:* && $large == llama2-7b && -z ${target-} && $(about_device .name) == *H[12]00* ]]; then
    judge_speed decode 440
    judge_speed prefill 12000
  else
    judge_bandwidth
  fi
  row "Prefill, $large Q4_0" measured "$(from_output '"\(.prefill_tps | round) tokens/s over "
    + "\(.prefill_tokens) tokens; the model loaded in \(.load_seconds | tenths) s"')"
  row "Each decoded token" "$(from_output 'if .per_token.weight_bytes_read <= .weight_bytes and
      (.per_token | .submissions == 1 and .dispatches_per_layer <= 8 and .allocations == 0)
      then "passed" else "FAILED" end')" \
    "$(from_output '.per_token | to_entries | map("\(.key | gsub("_"; " ")) \(.value)") | join(", ")')"

  local title="Profile, $large Q4_0"
  bench "$title" 60 "${sizes[@]:0:4}" -r 1 --profile="$work/trace.json" || return
  row "$title" measured "see below"
  detail "$title" <"$work/errors"
}

# The variants run side by side, since a driver compiles shaders on one core.
check_conformance() {
  local variant variants title log status count api=${device%:*}
  local -A processes=()
  attempt Conformance 10 test_conformance --gtest_list_tests || return
  mapfile -t variants < <(sed -n "s|^  [^ ]*/${api}_\([a-z0-9_]*\).*|\1|p" "$work/out" | sort --unique)
  ((${#variants[@]})) || row Conformance FAILED "the suite lists no variant"
  for variant in "${variants[@]}"; do
    SUREFOOT_TEST_GPU=${device#*:} limited "$conformance_seconds" test_conformance --gtest_filter="*/${api}_$variant" \
      >"$work/$variant.log" 2>&1 &
    processes[$variant]=$!
  done
  for variant in "${variants[@]}"; do
    wait "${processes[$variant]}"
    status=$? title="Conformance, $variant" log=$work/$variant.log
    count=$(grep -c '^\[       OK \]' "$log")
    if ((status != 0)); then
      grep -A 8 -m 4 ': Failure$' "$log" >"$work/errors"
      report_failure "$title" "$status" "$work/errors" "$log"
    elif ((count > 0)); then
      row "$title" passed "$count tests, and $(grep -c '^\[  SKIPPED \].* ms)$' "$log") skipped"
    elif grep -q '^\[ TIER  *\] .* did not run: ' "$log"; then
      row "$title" skipped "the device or this build lacks its features"
    else
      row "$title" FAILED "no test ran"
      head -n 40 "$log" | detail "$title"
    fi
  done
}

# verify SHAPE FORMAT LAYERS
verify() {
  local title="Verify, $1 $2" status
  synthesise "$@" || return
  limited 90 surefoot verify "$model" --device "$device" >"$work/out" 2>"$work/errors"
  status=$?
  if ((status == 0)); then
    row "$title" passed "$(sed -n 's/^tensors  *\([0-9]\)/tensors: \1/p' "$work/out")"
  else
    report_failure "$title" "$status" "$work/out" "$work/errors"
  fi
}

measure_variants() {
  local count disabled
  synthesise "$small" Q4_0 || return
  for ((count = 0; count <= ${#features[@]}; ++count)); do
    if ((count > 0)) && ! has_feature "${features[count - 1]}"; then continue; fi
    disabled=${features[*]:count}
    local step="base kernels"
    ((count == 0)) || step="adding ${features[count - 1]}"
    SUREFOOT_GPU_DISABLE=${disabled// /,} measure "Speed, $small Q4_0, $step"
  done
  measure "Speed, $small Q4_0, at depth $depth" --depth "$depth"
  for mix in Q4_K_M Q8_0; do
    synthesise "$small" "$mix" && measure "Speed, $small $mix"
  done
}

# Medium must fit in 2 GB whole. Integrated graphics are worth using only where they beat the CPU, so that is timed too.
measure_speech() {
  local times='"encoder \(.encoder_ms | tenths) ms, decoder \(.decoder_ms * 100 | round / 100) ms a token"' title
  synthesise "$speech" Q8_0 || return
  title="Speed, $speech Q8_0"
  bench "$title" 60 -n 32 -r 3 --gpu-memory 2000MB --gpu-layers 999 && row "$title" measured "$(from_output "$times"), within 2 GB"
  title+=", on the CPU"
  attempt "$title" 90 surefoot bench "$model" --device cpu --strict --json -n 32 -r 1 &&
    row "$title" measured "$(from_output "$times"' + " on \(.threads) threads of \(.device)"')"
}

choose_sizes() {
  local free_memory free_disk
  rm -f "$model"
  synthesised=
  free_memory=$(about_device '.free_bytes / 1e6 | floor')
  free_disk=$(df --block-size=MB --output=avail "$work" | tr -cd 0-9)
  large=llama2-7b small=llama3.2-1b speech=whisper-medium sizes=(-p 512 -n 128 -r 3) depth=4096 conformance_seconds=240
  ((free_memory >= 5000 && free_disk >= 4000)) || large=llama3.2-1b
  if [[ $(about_device .kind) == software ]] || ((free_memory < 2000 || free_disk < 1500)); then
    large=tiny small=tiny speech=whisper-toy sizes=(-p 64 -n 16 -r 1) depth=256 conformance_seconds=${seconds:?}
  fi
}

check_device() {
  local mix
  # shellcheck disable=SC2034  # For report.sh.
  heading="$device: $(about_device .name)"
  if [[ $(about_device .usable) != true ]]; then
    row Device FAILED "$(about_device .reason)"
    return
  fi
  row Device usable "$(about_device '"\(.kind); \(.driver); "
    + "\(.free_bytes / 1e6 | round) of \(.total_bytes / 1e6 | round) MB free; "
    + "subgroups of \(.subgroup_size); features: \(.features | join(", "))"')"
  choose_sizes
  measure_large_model
  check_conformance
  for mix in Q4_K_M F16; do verify tiny "$mix" 2; done
  [[ $large == tiny ]] || verify "$large" Q4_0 1
  verify whisper-toy Q8_0 2
  measure_speech
  measure_variants
}
