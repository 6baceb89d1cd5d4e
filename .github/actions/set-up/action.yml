name: Set up
description: Python, with caches of its packages and of the downloaded data

inputs:
  python:
    description: The version of Python
    default: "3.11"

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      with:
        python-version: ${{ inputs.python }}
        cache: pip
        cache-dependency-path: constraints.txt
    - uses: actions/cache@v6
      with:
        path: ~/.cache/thesislib
        key: data-${{ hashFiles('data/downloads.csv') }}
