#!/bin/sh
# Stands in for a reviewer. `legion verify` runs its experiment on the submitted commit.
set -eu

case $LEGION_TASK in
apply-*)
    if legion verify --task "$LEGION_TASK" -- python3 -c 'from discount import discount; discount(100, 150)' 2>/dev/null; then
    exec legion task review "$LEGION_TASK" --verdict block --unmet 1 \
      --finding 'A discount of 150% gives a negative price' --at discount.py:2
  fi
  ;;
esac
exec legion task review "$LEGION_TASK" --verdict pass
