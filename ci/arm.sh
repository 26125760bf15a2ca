#!/bin/sh
# Build the wheel for Linux on ARM, and run it under qemu. Arguments go to pytest.
# This needs micromamba, and Debian's qemu-user, gcc-aarch64-linux-gnu and
# libc6-dev-arm64-cross.
set -eu
. "$(dirname "$0")/cross.sh"

build_wheel linux-aarch64 linux aarch64 linux-aarch64 aarch64-linux-gnu-gcc
install_for "linux_aarch64 manylinux2014_aarch64 manylinux_2_28_aarch64" \
  "$prefix/lib/python3.11/site-packages" "${wheel}[plot,sklearn]" \
  hypothesis pandas pyarrow pytest

# A named core, since qemu's default has SVE, which it emulates very slowly.
arm() { qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu "$prefix/bin/python" "$@"; }
arm -c "import lowdim; lowdim.show_config()"
arm "$project/docs/examples/abalone.py"
cd "$project"
# The models that test_storage.py opens were saved on x86-64, with their places.
[ $# -gt 0 ] || set -- tests/kernels tests/core/test_storage.py
arm -m pytest "$@"
