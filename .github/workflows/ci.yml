name: Test and build
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-latest, macos-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # With CI unset, the tests that need published data or PyTorch skip.
      - run: env -u CI python app/start.py --test
      - if: runner.os == 'Linux' && matrix.python == '3.11'
        run: |
          .venv/bin/ruff check .
          .venv/bin/ruff format --check .
          .venv/bin/mypy
          .venv/bin/lint-imports

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
            container: python:3.12-bookworm # a bundle needs the glibc that it was built with
            command: Talweg/talweg
          - os: windows-latest
            command: Talweg/talweg.exe
          - os: macos-latest
            command: Talweg.app/Contents/MacOS/talweg
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - run: python app/start.py --build
      - run: bash installer/try_app.sh "$PWD/dist/${{ matrix.command }}"
      - uses: actions/upload-artifact@v7
        with:
          name: Talweg-${{ runner.os }}
          path: dist/Talweg-*
          if-no-files-found: error
