name: Tests

on:
  push:
    branches: ["**"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      MPLBACKEND: Agg
      PIP_ONLY_BINARY: scikit-image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os != 'Windows'
        run: pip install ".[test]" pytest-xdist
      - if: runner.os == 'Windows'
        run: pip install ".[test]" pytest-xdist --config-settings=setup-args=--vsenv
        env:
          CC: clang-cl
      - run: python -c "import lowdim; lowdim.show_config()"
      - run: pytest --numprocesses=auto --dist=worksteal

  lowest:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: ci/lowest.sh --numprocesses=auto --dist=worksteal
