name: Release

# Builds and tries the packages of each platform. A tag also publishes them.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: rustup default 1.95.0
      - run: .ci/dist dist
      - name: Try the wheel
        run: |
          pip install --no-index --find-links dist sessionproof
          sessionproof init --lang python "$RUNNER_TEMP/python"
          cd "$RUNNER_TEMP/python"
          sessionproof run --quick -- python adapter.py
      - name: Try the npm packages
        run: |
          mkdir "$RUNNER_TEMP/node" && cp dist/*.tgz "$RUNNER_TEMP/node" && cd "$RUNNER_TEMP/node"
          npm init --yes && npm install --save-dev ./*.tgz
          npx sessionproof init --lang node store
          npx sessionproof run --quick -- node store/adapter.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Publish to npm, the binaries before the kit that names them
        run: |
          for package in ./dist/sessionproof-[a-z]*.tgz ./dist/sessionproof-[0-9]*.tgz; do
            npm publish "$package" && rm "$package"
          done
      - uses: pypa/gh-action-pypi-publish@release/v1
