# The whole GPU compile, which outgrows a hosted runner. Start a VM of the reference image first.
name: compile

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: [self-hosted, tf1.14-windows-gpu]
    timeout-minutes: 1440
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: ci/compile.ps1
        shell: powershell
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: tensorflow-wheel
          path: tfenv-build/dist/*.whl
          if-no-files-found: error
