name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - run: make site pdf
      - run: cp _build/thesislib.pdf _build/site/html
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/site/html

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4

  # Colab and Binder open notebooks from a branch, and cannot read the MyST of those on main.
  notebooks:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/set-up
      - run: make .venv/.installed
      - run: .venv/bin/python -m thesisbook copies
      - name: Tell Binder what to install
        run: |
          echo "thesislib[book] @ git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY@$GITHUB_SHA" > _build/lab/requirements.txt
          echo python-3.11 > _build/lab/runtime.txt
      - name: Push the copies
        run: |
          git checkout --orphan built-notebooks
          git read-tree --empty
          git --work-tree _build/lab add --all
          git -c user.name="github-actions[bot]" -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --message "Copy the chapters of $GITHUB_SHA"
          git push --force origin built-notebooks
