name: checkjail
description: Judge a pull request by the tests and configuration of its merge base.

inputs:
  base:
    description: The branch or commit to judge against. By default, the pull request's base branch.
    default: ""
  directory:
    description: The folder of the checkout that holds checkjail.toml.
    default: "."
  require-red:
    description: If true, also fail unless some test fails without the branch's code.
    default: "false"
  sarif:
    description: A file for what the probes found, as SARIF. A relative path starts at `directory`.
    default: ""
  program:
    description: >-
      The absolute path of a checkjail that is already installed. By default the action
      builds its own copy, which needs Rust 1.95 on the runner.
    default: ""

outputs:
  status:
    description: The exit status of the check. 0 is a pass, 1 a failure, and 4 asks for a review.
    value: ${{ steps.check.outputs.status }}

runs:
  using: composite
  steps:
    # Inputs go through variables. Put into the command, they would be read as shell code.
    - id: check
      shell: bash
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_REQUIRE_RED: ${{ inputs.require-red }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_PROGRAM: ${{ inputs.program }}
      run: bash "$GITHUB_ACTION_PATH/action/check.sh"
