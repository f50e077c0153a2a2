name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: ubuntu-latest, python: "3.15" }
          - { os: ubuntu-24.04-arm, python: "3.13" }
          # Much of the rest is about POSIX or Linux: forks, signals, guard pages and /proc.
          - { os: macos-latest, python: "3.13", only: --ignore=tests/trust }
          - { os: windows-latest, python: "3.13", only: --ignore=tests/trust }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: setup.cfg
      - run: python -m pip install --editable ".[test]"
      - run: udfkit check
      - run: python -m pytest -n auto ${{ matrix.only }}

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: make lint
