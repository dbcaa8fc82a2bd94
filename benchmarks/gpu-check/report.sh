# Runs a part under its time limit, and keeps the report up to date, so that even a run that is killed leaves one.
# shellcheck shell=bash
: "${here:?}" "${work:?}" "${report:?}"

failures=0
heading=Machine
written_heading=
touch "$work/rows" "$work/details"

# write_report VERDICT
write_report() {
  local lent=("$work"/lent/*)
  [[ -e ${lent[0]} ]] || lent=(none)
  {
    printf '# Surefoot GPU check: %s\n\n' "$1"
    printf -- '- %s\n' "$(head -n 1 "$here/README")" "$(date -u '+%F %R UTC'), after $SECONDS s" \
      "$(uname -srm), $(getconf GNU_LIBC_VERSION), $(nproc) processors" "Spare libraries in use: ${lent[*]##*/}"
    cat "$work/rows" "$work/details"
  } >"$report"
}

# row TITLE VERDICT TEXT. A verdict in capitals fails the run.
row() {
  if [[ $heading != "$written_heading" ]]; then
    printf '\n## %s\n\n| Part | Verdict | Result |\n|---|---|---|\n' "$heading" | tee -a "$work/rows"
    written_heading=$heading
  fi
  [[ $2 != [[:upper:]]* ]] || ((++failures))
  local text=${3//$'\n'/ }
  echo "| $1 | $2 | ${text//|/\\|} |" | tee -a "$work/rows"
  write_report unfinished
}

# detail TITLE < TEXT
detail() {
  local line
  {
    printf '\n### %s: %s\n\n' "${device:-machine}" "$1"
    while IFS= read -r line || [[ -n $line ]]; do echo "    ${line:0:300}"; done
  } >>"$work/details"
}

# limited SECONDS COMMAND..., which also stops at the device's deadline. Status 125 means that it never started.
limited() {
  local left=$((${deadline:?} - SECONDS))
  ((left > 0)) || return 125
  timeout --foreground --kill-after=5 $(($1 < left ? $1 : left)) "${@:2}" </dev/null
}

# report_failure TITLE STATUS OUTPUT-FILES...
report_failure() {
  case $2 in
    125) row "$1" "NOT RUN" "no time was left; see --seconds" && return ;;
    124) row "$1" FAILED "it ran out of time" ;;
    129 | 1[3-9]?) row "$1" FAILED "it was ended by SIG$(kill -l "$2")" ;;
    *) row "$1" FAILED "it exited with status $2" ;;
  esac
  tail --quiet --lines=40 "${@:3}" | detail "$1"
}

# attempt TITLE SECONDS COMMAND... Leaves the output in $work/out and $work/errors, and reports only a failure.
attempt() {
  limited "${@:2}" >"$work/out" 2>"$work/errors" && return
  report_failure "$1" $? "$work/out" "$work/errors"
  return 1
}

finish_report() {
  local verdict=passed
  ((failures == 0)) || verdict="FAILED in $failures of its parts"
  write_report "$verdict" || exit 1
  printf '\ngpu-check %s. The report is %s\n' "$verdict" "$report"
  exit $((failures > 0))
}
