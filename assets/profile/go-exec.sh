#!/bin/sh
# `go test` and `go run` start each program through this script. Go's own -cpuprofile refuses more than one package.
program=$1
shift
case $program in
  *.test) exec "$program" "-test.cpuprofile=$PAWL_PROFILE/samples/$$.pprof" "$@" ;;
  *) exec "$program" "$@" ;;
esac
