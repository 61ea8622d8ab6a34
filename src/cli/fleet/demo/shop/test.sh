#!/bin/sh
# Runs each script in tests/.
expect() {
  [ "$1" = "$2" ] || { echo "error: $test: expected $1, got $2"; exit 1; }
}
for test in tests/*.sh; do
  # shellcheck disable=SC1090
  . "./$test"
done
