#!/bin/sh
# Everything that must pass before a change lands, in a fresh virtual environment.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch/venv"
. "$scratch/venv/bin/activate"
pip install --quiet --upgrade pip
pip install --quiet --group lint

ruff check
ruff format --check
cython-lint src/lowdim/_kernels/*.pyx src/lowdim/_kernels/*.pxd

pip install --quiet ".[test]" && pytest
mypy
