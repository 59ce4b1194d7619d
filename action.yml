name: pawl
description: Measures whether a pull request makes a benchmark worse, or checks its agent skills, and writes the job summary.
branding:
  icon: activity
  color: green

inputs:
  command:
    description: Either "compare" or "skill check".
    default: compare
  base:
    description: The revision to compare with. By default it is HEAD^1, which needs a checkout with fetch-depth 2.
  working-directory:
    description: The folder in which commands run and paths start.
    default: .
  strict:
    description: With "true", compare fails if the change is worse or changes the output, and skill check fails on warnings too.
    default: "true"
  benchmark:
    description: For compare, which requires it. The command that prints the score.
  format:
    description: For compare. How to read the score. By default pawl detects it.
  metric:
    description: For compare. Which of the printed values is the score.
  direction:
    description: For compare. Whether "higher" or "lower" is better. A unit may imply it.
  setup:
    description: For compare. A command that installs or builds in each side's checkout, and is not timed.
  guard:
    description: For compare. A command that must pass on the change.
  same-output:
    description: For compare. A command that prints results for inputs made from PAWL_SEED. Both sides must print the same.
  settings:
    description: For compare. One KEY=VALUE on each line, as for --set.
  paths:
    description: For skill check. One skill, folder of skills or instruction file on each line. By default it is the whole folder.
  host:
    description: For skill check. The host whose rules apply.
  ignore:
    description: For skill check. One rule on each line, whose findings are left out.
  findings:
    description: For skill check. With "new", the default, findings that the base has too are left out. With "all", none is.

outputs:
  verdict:
    description: One of better, worse, same, inconclusive and output_changed for compare, pass or fail for skill check, or error.
    value: ${{ steps.pawl.outputs.verdict }}
  ratio:
    description: For compare, the change's score over the base's. It is empty if there is none.
    value: ${{ steps.pawl.outputs.ratio }}
  result-file:
    description: The path of a file with what the command prints with --json. It is empty after an error.
    value: ${{ steps.pawl.outputs.result-file }}

runs:
  using: composite
  steps:
    - id: pawl
      shell: bash
      # Inputs travel in variables. In the script, an expression's text would be run as shell code.
      env:
        PAWL_INPUT_COMMAND: ${{ inputs.command }}
        PAWL_INPUT_BASE: ${{ inputs.base }}
        PAWL_INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        PAWL_INPUT_STRICT: ${{ inputs.strict }}
        PAWL_INPUT_BENCHMARK: ${{ inputs.benchmark }}
        PAWL_INPUT_FORMAT: ${{ inputs.format }}
        PAWL_INPUT_METRIC: ${{ inputs.metric }}
        PAWL_INPUT_DIRECTION: ${{ inputs.direction }}
        PAWL_INPUT_SETUP: ${{ inputs.setup }}
        PAWL_INPUT_GUARD: ${{ inputs.guard }}
        PAWL_INPUT_SAME_OUTPUT: ${{ inputs.same-output }}
        PAWL_INPUT_SETTINGS: ${{ inputs.settings }}
        PAWL_INPUT_PATHS: ${{ inputs.paths }}
        PAWL_INPUT_HOST: ${{ inputs.host }}
        PAWL_INPUT_IGNORE: ${{ inputs.ignore }}
        PAWL_INPUT_FINDINGS: ${{ inputs.findings }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action.sh"
