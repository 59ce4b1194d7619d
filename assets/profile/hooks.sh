# Adds each language's hook to the variable that loads it, unless it is there. What the variable held stays.

# Older versions of Go do not read quotes here, so only a path that needs them gets them.
go_flags() {
  case $PAWL_PROFILE in
    *' '*) printf %s "\"-exec='$PAWL_PROFILE/go-exec.sh'\" \"-overlay=$PAWL_PROFILE/overlay.json\"" ;;
    *) printf %s "-exec=$PAWL_PROFILE/go-exec.sh -overlay=$PAWL_PROFILE/overlay.json" ;;
  esac
}

for language in $PAWL_PROFILE_LANGUAGES; do
  case $language in
    node)
      case $NODE_OPTIONS in
        *"$PAWL_PROFILE"*) ;;
        *) export NODE_OPTIONS="--require \"$PAWL_PROFILE/node-hook.cjs\" $NODE_OPTIONS" ;;
      esac
      ;;
    python)
      case $PYTHONPATH in
        "$PAWL_PROFILE"*) ;;
        *) export PYTHONPATH="$PAWL_PROFILE${PYTHONPATH:+:$PYTHONPATH}" ;;
      esac
      ;;
    go)
      case $GOFLAGS in
        *"$PAWL_PROFILE"*) ;;
        *) export GOFLAGS="$(go_flags) $GOFLAGS" ;;
      esac
      ;;
  esac
done
