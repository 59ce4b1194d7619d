# Adds each language's hook to the variable that loads it, unless it is there. What the variable held stays.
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
        *) export GOFLAGS="\"-exec='$PAWL_PROFILE/go-exec.sh'\" \"-overlay=$PAWL_PROFILE/overlay.json\" $GOFLAGS" ;;
      esac
      ;;
  esac
done
