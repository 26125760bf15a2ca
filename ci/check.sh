#!/bin/sh
# Everything that must pass before a change lands, in a fresh virtual environment.
set -eu
cd "$(dirname "$0")/.."
project=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MPLBACKEND=Agg
# Without Chromium, the tests of the interactive page fail here, and skip elsewhere.
export LOWDIM_REQUIRE_BROWSER=1

python3 -m venv "$scratch/venv"
. "$scratch/venv/bin/activate"
pip install --quiet --upgrade pip
pip install --quiet --group lint --group docs

ruff check
ruff format --check
cython-lint $(find src -name '*.pyx' -o -name '*.pxd')
PYTHONPATH=src lint-imports --no-cache --no-logo

pip install --quiet ".[test]" pytest-xdist duckdb harmonypy igraph openTSNE playwright scanpy
pytest --numprocesses=auto --dist=worksteal
mypy
sphinx-build --quiet --fail-on-warning docs "$scratch/manual"

cd "$scratch"
for example in "$project"/docs/examples/*.py; do
  python "$example"
done
stubtest lowdim._kernels --mypy-config-file "$project/pyproject.toml"
