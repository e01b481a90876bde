name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt

      - name: Every check
        if: runner.os == 'Linux'
        env:
          PIP_FIND_LINKS: https://download.pytorch.org/whl/cpu/torch/ # PyPI's torch for Linux brings gigabytes of CUDA
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends gnubg
          bash .ci/run

      # The slow tests need Linux's signals and loopback interface.
      - name: The quick tests
        if: runner.os != 'Linux'
        env:
          NUMBA_BOUNDSCHECK: "1"
        run: |
          python -m pip install --constraint constraints.txt --editable ".[dev]"
          python -m pytest --numprocesses 2 --dist worksteal -m "not slow and not gnubg"
