#!/bin/sh
# Compile and link every kernel for both processors of macOS, with zig's clang and
# its copy of Apple's headers. Nothing here can run them.
# This needs micromamba.
set -eu
. "$(dirname "$0")/cross.sh"

export MACOSX_DEPLOYMENT_TARGET=11.0
build_wheel osx-arm64 darwin aarch64 macosx-11.0-arm64 \
  python-zig cc -g0 -target aarch64-macos.11.0
build_wheel osx-64 darwin x86_64 macosx-11.0-x86_64 \
  python-zig cc -g0 -target x86_64-macos.11.0
ls osx-*/dist/*.whl
