#!/bin/sh
# Check the workflows, and the wheels that the release would build. This needs
# micromamba.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

micromamba create --quiet --yes --prefix "$scratch/lint" --channel conda-forge actionlint
"$scratch/lint/bin/actionlint" .github/workflows/*.yml

version=$(sed -n 's|.*pypa/cibuildwheel@v||p' .github/workflows/release.yml)
python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet "cibuildwheel==$version"
for platform in linux:x86_64,aarch64 macos:x86_64,arm64 windows:AMD64; do
  "$scratch/venv/bin/cibuildwheel" --print-build-identifiers \
    --platform "${platform%:*}" --archs "${platform#*:}" >"$scratch/wheels"
  grep cp311- "$scratch/wheels"
done
