name: tfenv
description: Provisions a pinned toolchain for building TensorFlow, and enters it for the rest of the job.

inputs:
  manifest:
    description: A manifest file, or the name of a shipped manifest. A lock beside it must be current.
    default: manifest.toml
  prefix:
    description: The folder to install into. Default, a short one in the runner's temporary folder.
    default: ""
  accept-licenses:
    description: Whether you accept every licence that the packages come under.
    default: "false"
  cache:
    description: Whether to keep the downloads in the repository's cache, under the lock's hash.
    default: "true"
  version:
    description: The tag of the tfenv release. Default, the action's own tag if it is a full version, or else the latest.
    default: ""
  sha256:
    description: The hash of the release's binary. Default, the one in the release's SHA256SUMS.
    default: ""
  repository:
    description: The address of the repository that has the releases. Default, the action's own.
    default: ""
  binary:
    description: A tfenv to use in place of a release.
    default: ""

outputs:
  prefix:
    description: The folder that the toolchain is in.
    value: ${{ steps.prepare.outputs.prefix }}

runs:
  using: composite
  steps:
    - id: prepare
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/action" prepare
      env:
        INPUT_MANIFEST: ${{ inputs.manifest }}
        INPUT_PREFIX: ${{ inputs.prefix }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - if: inputs.cache == 'true'
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.downloads }}
        key: ${{ steps.prepare.outputs.key }}
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/ci/action" provision
      env:
        INPUT_MANIFEST: ${{ inputs.manifest }}
        INPUT_PREFIX: ${{ inputs.prefix }}
        INPUT_ACCEPT_LICENSES: ${{ inputs.accept-licenses }}
