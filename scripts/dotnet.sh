# The .NET SDK, and its formatter and analyzers. Source scripts/common.sh first.
# shellcheck shell=bash
: "${root:?}"

# Installs the SDK, puts `dotnet` on PATH, and keeps it from the network and from leaving servers behind.
prepare_dotnet() {
  local prefix=${SUREFOOT_CONDA_DOTNET:-$root/build/conda-dotnet}
  conda_package "$prefix" lib/dotnet/dotnet dotnet-sdk=10
  export DOTNET_ROOT=$prefix/lib/dotnet PATH=$prefix/lib/dotnet:$PATH DOTNET_CLI_HOME=$root/build/dotnet/home \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false \
    DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
    MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false NuGetAudit=false
}

# Prints the path of Windows' dotnet.exe, for Wine.
windows_dotnet() {
  local prefix=${SUREFOOT_CONDA_DOTNET:-$root/build/conda-dotnet}-windows
  CONDA_OVERRIDE_WIN=10 conda_package "$prefix" dotnet/dotnet.exe --platform win-64 --no-deps dotnet-runtime=10
  echo "$prefix/dotnet/dotnet.exe"
}

# dotnet_format [--verify-no-changes]. This is the layout alone.
dotnet_format() {
  local folder
  prepare_dotnet
  # It searches all of its folder, so the checkout itself will not do: Wine's prefixes in build/ link to the whole disk.
  for folder in bindings/dotnet examples tests; do
    dotnet format whitespace --folder "$root/$folder" "$@" || return
  done
}

# public_names ASSEMBLY
public_names() {
  prepare_dotnet
  dotnet run --file "$root/tests/compatibility/public_names.cs" -p:RestoreSources="$root/tests/compatibility" -- "$1"
}

has_dotnet() { [[ -n ${SUREFOOT_CONDA_DOTNET-} || -d $root/build/conda-dotnet ]] || command -v micromamba >/dev/null; }

# The binding's build runs all of the SDK's analyzers, and any warning fails it.
lint_dotnet() {
  dotnet_format --verify-no-changes &&
    dotnet build "$root/bindings/dotnet" --verbosity quiet --artifacts-path "$root/build/dotnet/lint"
}
