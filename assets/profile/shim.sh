#!/bin/sh
# Stands in for a program such as python3. It puts back a hook that a line like `PYTHONPATH=src python3 …` has dropped.
[ -z "$PAWL_PROFILE" ] || . "$PAWL_PROFILE/hooks.sh"

# It leaves PATH for good, because a version manager that searches PATH would otherwise start it again without end.
rest=:$PATH: folder=${0%/*}
while :; do
  case $rest in
    *":$folder:"*) rest=${rest%%":$folder:"*}:${rest#*":$folder:"} ;;
    *) break ;;
  esac
done
rest=${rest#:}
PATH=${rest%:}
exec "${0##*/}" "$@"
