name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

concurrency: publish

jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # mike adds to the gh-pages branch
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: python scripts/run.py test
      - run: python scripts/run.py notebooks
      - name: Publish this version
        env:
          SITE_URL: ${{ vars.SITE_URL }}
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          .venv/bin/python scripts/publish.py "$GITHUB_REF_NAME"
