#!/bin/sh
# The tests, with every dependency at the lowest version that pyproject.toml allows.
# Arguments go to pytest. Run it with the lowest Python too.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MPLBACKEND=Agg

python3 -m venv "$scratch/venv"
. "$scratch/venv/bin/activate"
pip install --quiet --upgrade pip

python - >"$scratch/lowest.txt" <<'END'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]
for requirements in (
    settings["build-system"]["requires"],
    project["dependencies"],
    *project["optional-dependencies"].values(),
):
    for requirement in requirements:
        if bound := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
END
pip install --quiet --constraint "$scratch/lowest.txt" --group build
pip install --quiet --constraint "$scratch/lowest.txt" --no-build-isolation \
  --config-settings=setup-args=-Dinstructions=native ".[test]" playwright pytest-xdist
# Old packages call what their own, newer, dependencies have since deprecated.
pytest -W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning "$@"
