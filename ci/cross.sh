# What the scripts for other platforms share. They source it.
# Set LOWDIM_CROSS to a folder to keep the tools and the builds between runs.
project=$(cd "$(dirname "$0")/.." && pwd)
if [ -n "${LOWDIM_CROSS:-}" ]; then
  work=$(realpath -m "$LOWDIM_CROSS")
  mkdir -p "$work"
else
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
fi
cd "$work"
export MPLBACKEND=Agg PATH="$work/tools/bin:$PATH"
if [ ! -d tools ]; then
  python3 -m venv tools
  pip install --quiet --upgrade pip
  pip install --quiet --group "$project/pyproject.toml:build" ziglang
fi

# build_wheel PLATFORM SYSTEM CPU TAG COMPILER...
# PLATFORM is conda-forge's name for the target, and TAG is Python's. This sets $prefix
# to the target's CPython, and $wheel to the wheel.
build_wheel() {
  platform=$1 system=$2 cpu=$3 tag=$4
  shift 4
  folder=$work/$platform prefix=$work/$platform/python
  [ -d "$prefix" ] ||
    CONDA_OVERRIDE_GLIBC=2.28 CONDA_OVERRIDE_OSX=11.0 micromamba create --quiet --yes \
      --prefix "$prefix" --platform "$platform" --channel conda-forge python=3.11
  case $system in
  windows) suffix=.pyd headers=include ;;
  *) suffix=.abi3.so headers=include/python3.11 ;;
  esac

  # Meson cannot run that Python, so it is described as in PEP 739.
  cat >"$folder/python.json" <<END
{
  "schema_version": "1.0", "base_prefix": "$prefix", "platform": "$tag",
  "language": {"version": "3.11"}, "implementation": {"name": "cpython"},
  "abi": {"flags": [], "extension_suffix": "$suffix", "stable_abi_suffix": "$suffix"},
  "libpython": {"link_extensions": false, "dynamic-stableabi": "$prefix/libs/python3.lib"},
  "c_api": {"headers": "$headers"}
}
END
  options="python.build_config = '$folder/python.json'"
  if [ "$system" = darwin ]; then
    # For macOS, Meson takes no such file. Putting the right headers first is enough.
    options=
    set -- "$@" "-I$prefix/$headers"
  fi
  cat >"$folder/cross.ini" <<END
[binaries]
c = [$(printf "'%s', " "$@")]
[built-in options]
$options
[host_machine]
system = '$system'
cpu_family = '$cpu'
cpu = '$cpu'
endian = 'little'
END
  rm -rf "$folder/dist"
  _PYTHON_HOST_PLATFORM=$tag pip wheel --quiet --no-deps --no-build-isolation \
    --wheel-dir "$folder/dist" -Cbuild-dir="$folder/build" \
    -Csetup-args=--cross-file="$folder/cross.ini" "$project"
  wheel=$(echo "$folder"/dist/*.whl)
}

# install_for "TAG..." FOLDER REQUIREMENT...: another platform's wheels, in FOLDER.
install_for() {
  tags=$(printf -- '--platform %s ' $1) target=$2
  shift 2
  pip install --quiet --upgrade --only-binary :all: --python-version 3.11 $tags \
    --target "$target" "$@"
}
