#!/bin/sh
# Build the sdist and from it a wheel for glibc 2.28, confirm the wheel's tags, and run
# the main job from it on that glibc, where there is no compiler. Give a folder to keep
# the wheel in. This needs micromamba.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
wheelhouse=$(realpath -m "${1:-.}")
cd "$scratch"

cpu=$(uname -m)
micromamba create --quiet --yes --prefix "$scratch/old" --channel conda-forge \
  "sysroot_linux-${cpu#x86_}=2.28" python=3.11 libstdcxx
glibc=$scratch/old/$cpu-conda-linux-gnu/sysroot

python3 -m venv tools
tools/bin/pip install --quiet abi3audit auditwheel build patchelf
# Only the linker gets the old glibc, so that ccache can reuse another build's objects.
LDFLAGS="--sysroot=$glibc -B$glibc/usr/lib64 -L$glibc/usr/lib64" \
  tools/bin/python -m build --outdir dist "$project" >build.log 2>&1 ||
  { cat build.log; exit 1; }
if tar --list --file dist/*.tar.gz | grep 'tests/data/.*\.csv$'; then
  echo "The sdist must not hold these tables. Enter them in .gitattributes."
  exit 1
fi
PATH=$PWD/tools/bin:$PATH auditwheel repair --plat "manylinux_2_28_$cpu" --only-plat \
  --wheel-dir repaired dist/*-abi3-*.whl
wheel=$(echo repaired/*.whl)
tools/bin/abi3audit --strict --summary "$wheel"

old/bin/python -m venv user
as_user() { env PATH="$PWD/user/bin" MPLBACKEND=Agg "$@"; }
on_old_glibc() {
  as_user "$glibc/lib64/ld-2.28.so" --library-path "$glibc/lib64:$PWD/old/lib" \
    "$PWD/user/bin/python" "$@"
}
on_old_glibc -m pip install --quiet --only-binary :all: "${wheel}[plot]"
# Loading a module finds any function that the newer headers named and 2.28 lacks.
find user -path '*/lowdim/*.so' >modules
on_old_glibc - <<END
import ctypes, os, lowdim
assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
for path in open("modules"):
    ctypes.CDLL(path.strip(), os.RTLD_NOW)
lowdim.show_config()
END
on_old_glibc "$project/docs/examples/abalone.py"
test -s abalone.png
[ $# -eq 0 ] || install -D --target-directory "$wheelhouse" --mode 644 "$wheel"
