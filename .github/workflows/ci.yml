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
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # The pins give scikit-learn 1.9 on the first, and 1.10 on the second.
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
        with:
          python: ${{ matrix.python }}
      - run: .ci/run
      - run: make book
      - uses: actions/upload-artifact@v7
        with:
          name: book-${{ matrix.python }}
          path: _build/html
          include-hidden-files: true

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
        with:
          python: "3.11"
      - run: .ci/run test-oldest

  list-chapters:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    outputs:
      paths: ${{ steps.list.outputs.paths }}
    steps:
      - uses: actions/checkout@v7
      - id: list
        run: echo "paths=$(jq -cn '$ARGS.positional' --args chapters/*.ipynb)" >> "$GITHUB_OUTPUT"

  chapter:
    needs: list-chapters
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        path: ${{ fromJSON(needs.list-chapters.outputs.paths) }}
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
        with:
          python: ${{ matrix.python }}
      - run: .ci/run "$CHAPTER"
        env:
          CHAPTER: ${{ matrix.path }}
