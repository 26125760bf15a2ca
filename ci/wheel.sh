#!/bin/sh
# Build the sdist and from it the wheel, repair the wheel, and run the main job from
# it where there is no compiler. Give a folder to keep the wheel in.
set -eu
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
wheelhouse=$(realpath -m "${1:-$scratch/wheelhouse}")
cd "$scratch"

python3 -m venv tools
tools/bin/pip install --quiet auditwheel build patchelf
tools/bin/python -m build --outdir dist "$project" >build.log 2>&1 ||
  { cat build.log; exit 1; }
if tar --list --file dist/*.tar.gz | grep 'tests/data/.*\.csv$'; then
  echo "The sdist must not hold these tables. Enter them in .gitattributes."
  exit 1
fi
PATH=$PWD/tools/bin:$PATH auditwheel repair --wheel-dir "$wheelhouse" dist/*-abi3-*.whl

python3 -m venv user
as_user() { env PATH="$PWD/user/bin" MPLBACKEND=Agg "$@"; }
as_user pip install --quiet --only-binary :all: "$(echo "$wheelhouse"/*.whl)[plot]"
as_user python -c "import lowdim; lowdim.show_config()"
as_user python "$project/docs/examples/abalone.py"
test -s abalone.png
