#!/bin/sh
# Run the tests on kernels with bounds checks, AddressSanitizer and UBSan.
# This needs Linux and gcc. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch/venv"
. "$scratch/venv/bin/activate"
CC=gcc pip install --quiet ".[test]" pytest-xdist \
  -Csetup-args=-Dboundscheck=true \
  -Csetup-args=-Db_sanitize=address,undefined \
  -Csetup-args=-Db_lundef=false \
  -Csetup-args=-Dbuildtype=debugoptimized \
  -Csetup-args=-Doptimization=1

# Python is not built with the sanitizer, so its runtime must be loaded first, and
# with it the C++ library, whose exceptions it intercepts.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
  UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
  PYTHONMALLOC=malloc \
  pytest --numprocesses=auto --dist=worksteal --capture=sys -m "not caps_memory" "$@"
