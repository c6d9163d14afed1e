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
    env:
      # Only Linux can trace a store.
      DURABILITY: ${{ startsWith(matrix.os, 'ubuntu') && 'power' || 'restart' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./kits/node/package.json").version')"
      - run: rustup default 1.95.0
      - run: .ci/dist dist
      - name: Try the wheel
        run: |
          pip install --no-index --find-links dist sessionproof
          sessionproof init --lang python "$RUNNER_TEMP/python"
          cd "$RUNNER_TEMP/python"
          sessionproof run --quick --durability "$DURABILITY" -- python adapter.py
      - name: Try the npm packages
        run: |
          mkdir "$RUNNER_TEMP/node" && cp dist/*.tgz "$RUNNER_TEMP/node" && cd "$RUNNER_TEMP/node"
          npm init --yes && npm install --save-dev ./*.tgz
          npx sessionproof init --lang node store
          npx sessionproof run --quick --durability "$DURABILITY" -- node store/adapter.mjs
      - name: Leave the kit, which is the same everywhere, to one job
        if: matrix.os != 'ubuntu-24.04'
        run: rm dist/sessionproof-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: npm-${{ matrix.os }}
          path: dist/*.tgz
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error

  # Each leaves out what is published already, so that a run which failed halfway can be repeated.
  npm:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: npm-*
          path: dist
          merge-multiple: true
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      # Trusted publishing needs 11.5.1 or later.
      - run: npm install --global npm@11
      - name: Publish the binaries, and then the kit that names them
        run: |
          version=${GITHUB_REF_NAME#v}
          for package in ./dist/sessionproof-[a-z]*.tgz "./dist/sessionproof-$version.tgz"; do
            name=$(basename "$package" "-$version.tgz")
            [ "$(npm view "$name@$version" version 2>/dev/null)" = "$version" ] || npm publish "$package"
          done

  pypi:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: wheel-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
