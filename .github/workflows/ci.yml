name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The stored results are those of Python 3.11, for which the pins give scikit-learn 1.9.
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - run: .ci/run
      - run: make book
      - uses: actions/upload-artifact@v7
        with:
          name: book
          path: _build/html
          include-hidden-files: true

  # Here they give scikit-learn 1.10, whose forests are larger. So the quick run only reports.
  newest:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
        with:
          python: "3.13"
      - run: .ci/run reproduce test test-jobs test-releases lint

  oldest:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - run: .ci/run test-oldest

  publishing:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: docker://rhysd/actionlint:1.7.12
      - uses: ./.github/actions/set-up
      - run: .ci/run test-publishing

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
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - run: .ci/run "$CHAPTER"
        env:
          CHAPTER: ${{ matrix.path }}
