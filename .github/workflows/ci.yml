name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        # The pins give scikit-learn 1.9 on the first, and 1.10 on the second.
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v6
        with:
          path: ~/.cache/thesislib
          key: data-${{ hashFiles('data/downloads.csv') }}
      - run: .ci/run --all
      - uses: actions/upload-artifact@v7
        with:
          name: book-${{ matrix.python }}
          path: _build/html
          include-hidden-files: true
