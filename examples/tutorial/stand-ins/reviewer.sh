#!/bin/sh
# Stands in for a reviewer, in a worktree of its own that holds the submitted commit.
set -eu

case $LEGION_TASK in
apply-*)
  if python3 -c 'from discount import discount; discount(100, 150)' 2>/dev/null; then
    exec legion task review "$LEGION_TASK" --verdict block --unmet 1 \
      --finding 'A discount of 150% gives a negative price' --at discount.py:2
  fi
  ;;
esac
exec legion task review "$LEGION_TASK" --verdict pass
