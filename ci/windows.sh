#!/bin/sh
# Build the wheel for Windows, and run it under Wine. Arguments go to pytest.
# The compiler is zig's clang with MinGW's headers, where the release has clang-cl.
# This needs micromamba, and Debian's wine and wine64.
set -eu
. "$(dirname "$0")/cross.sh"

build_wheel win-64 windows x86_64 win-amd64 python-zig cc -target x86_64-windows-gnu
# pip reads markers for this machine, so misses what only Windows needs.
install_for win_amd64 "$prefix/Lib/site-packages" "${wheel}[test]" colorama tzdata

export WINEPREFIX="$folder/wine" WINEDEBUG=-all
system32=$WINEPREFIX/drive_c/windows/system32
if [ ! -d "$WINEPREFIX" ]; then
  wine winecfg -v win10
  wineserver --wait
  # Wine's own C runtime lacks functions that NumPy needs.
  cp "$prefix/ucrtbase.dll" "$system32"
fi
# Wine 8 lacks the library from which polars, like all Rust code, gets random bytes.
if [ ! -f "$system32/bcryptprimitives.dll" ]; then
  cat >random.c <<END
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long size) {
    return SystemFunction036(to, size);
}
END
  python-zig cc -target x86_64-windows-gnu -O3 -shared random.c -ladvapi32 \
    -o "$system32/bcryptprimitives.dll"
fi

# Under Wine, Python starts only if its streams are pipes, which hide its exit status.
windows() {
  rm -f "$folder/passed"
  { : | WINEDLLOVERRIDES=ucrtbase=n wine "$prefix/python.exe" "$@" 2>&1 &&
    touch "$folder/passed"; } | cat
  test -f "$folder/passed"
}
windows -c "import lowdim; lowdim.show_config()"
windows "$project/docs/examples/abalone.py"
cd "$project"
# A Dask cluster waits for a clock as coarse as that of Windows, so never starts here.
windows -m pytest --ignore tests/core/test_dask.py "$@"
