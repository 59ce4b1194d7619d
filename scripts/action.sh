#!/usr/bin/env bash
# The step of action.yml. It builds pawl in the runner's temporary folder, and starts src/cli/action/main.ts.
set -euo pipefail

# These stand until pawl replaces them, so that even a step that is killed leaves a summary and a verdict.
printf '## pawl did not finish\n\nThere is no result. The log of this step may say why.\n' >"$GITHUB_STEP_SUMMARY"
echo verdict=error >>"$GITHUB_OUTPUT"

# Ends the step with the message $1, and with $2 quoted below it.
fail() {
  printf '## pawl could not start\n\n%s\n\n' "$1" >"$GITHUB_STEP_SUMMARY"
  printf '%s\n' "${2:-}" | tr '\r' '\n' | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"
  echo "::error title=pawl::$1"
  exit 1
}

# Prints the path of a Node that pawl supports: the one on PATH, or else one from the runner's tool cache.
find_node() {
  local program found
  for program in node "${RUNNER_TOOL_CACHE:-/nonexistent}"/node/*/*/bin/node; do
    found=$("$program" -e '
      var v = process.versions.node.split(".").map(Number);
      if (v[0] > 22 || (v[0] === 22 && v[1] >= 12) || (v[0] === 20 && v[1] >= 19)) console.log(process.execPath);
      else process.exit(1);
    ' 2>/dev/null) && echo "${found##*$'\n'}" && return
  done
  return 1
}

# It builds a copy, since the action's own folder may be inside the workspace.
build_pawl() (
  rm -rf "$build" && mkdir "$build" && cd "$GITHUB_ACTION_PATH" &&
    cp -R package.json package-lock.json tsconfig.json assets scripts src "$build" && cd "$build" &&
    export PATH="${node%/*}:$PATH" npm_config_cache="$build/.npm" &&
    "$node" scripts/install.mjs && "$node" scripts/bundle.mjs && touch built
)

node=$(find_node) ||
  fail 'pawl needs Node 20.19 or a later 20, or 22.12 or later, and found none on PATH or in the tool cache. Add a step with actions/setup-node before this one.'
# A later step of the same job uses the same build.
build=$RUNNER_TEMP/pawl-action-$(printf %s "$GITHUB_ACTION_PATH" | cksum | cut -d ' ' -f 1)
if [ ! -e "$build/built" ]; then
  echo 'Building pawl'
  log=$(build_pawl 2>&1) || {
    printf '%s\n' "$log"
    fail 'pawl could not be built. The runner needs npm, and must be able to reach its registry.' "$(tail -n 30 <<<"$log")"
  }
fi
# The runner signals only the step's first process when a job is cancelled.
exec "$node" "$build/dist/action.js"
