# Runs the benchmark under each profiler that applies, and prints the samples; see src/measure/profile/script.ts.
# Arguments: the path of Node, the way to the checkout's top, perf's way to walk a stack (or `none`), and the command.
# PAWL_PROFILE is the folder of these files, and PAWL_PROFILE_LANGUAGES lists the languages to hook.
node=$1 call_graph=$3 benchmark=$4
# A worker may have Node in another place.
[ -x "$node" ] || node=node
PAWL_PROFILE_TOP=$(cd -P "$2" && pwd -P) || exit
export PAWL_PROFILE_TOP
mkdir "$PAWL_PROFILE/samples" || exit

# Puts shim.sh ahead of each of these programs on PATH.
shim() {
  for name; do
    command -v "$name" >/dev/null || continue
    mkdir -p "$PAWL_PROFILE/shims/$name" && ln -s ../../shim.sh "$PAWL_PROFILE/shims/$name/$name"
    PATH=$PAWL_PROFILE/shims/$name:$PATH
  done
}

# The hooks stay inside these parentheses, so that they do not reach the collector.
(
  for language in $PAWL_PROFILE_LANGUAGES; do
    case $language in
      node) shim node ;;
      python) shim python python3 pytest ;;
      go)
        NODE_OPTIONS= "$node" "$PAWL_PROFILE/go-overlay.cjs" || exit
        # The variable would hide flags that were saved with `go env -w`.
        GOFLAGS=$(go env GOFLAGS 2>/dev/null || printf %s "$GOFLAGS")
        shim go
        ;;
    esac
  done
  . "$PAWL_PROFILE/hooks.sh"

  set -- /bin/sh -c "$benchmark"
  if [ "$call_graph" != none ]; then
    # Virtual machines have the event cpu-clock too. User space alone needs no privilege.
    record() {
      perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event --event cpu-clock:u --freq 499 \
        --user-callchains --call-graph "$call_graph" --max-size 2G "$@"
    }
    if ! command -v perf >/dev/null; then
      echo 'it is not on PATH' >"$PAWL_PROFILE/perf-fault"
    elif record --output "$PAWL_PROFILE/trial.data" true >"$PAWL_PROFILE/perf-fault" 2>&1; then
      rm "$PAWL_PROFILE/perf-fault"
      set -- record --output "$PAWL_PROFILE/perf.data" -- "$@"
    fi
  fi
  "$@" >&2
) || exit

NODE_OPTIONS= exec "$node" "$PAWL_PROFILE/collect.cjs"
