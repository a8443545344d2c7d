# Each shipped Windows manifest, from the real vendors, through the action.
name: vendors

on:
  schedule:
    - cron: "41 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  binary:
    runs-on: windows-2022
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: ci/release windows
        shell: bash
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: tfenv
          path: dist

  provision:
    needs: binary
    runs-on: windows-2022
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        manifest:
          - bazel-bootstrap-windows
          - tf1.12-windows-gpu
          - tf1.14-windows-gpu
          - tf1.15-windows-gpu
          - tf2.10-windows-gpu
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: tfenv
          path: dist
      - uses: ./
        with:
          binary: dist/tfenv-windows-x86_64.exe
          manifest: ${{ matrix.manifest }}
          prefix: D:/tf
          accept-licenses: true
          cache: false
      - run: tfenv doctor
