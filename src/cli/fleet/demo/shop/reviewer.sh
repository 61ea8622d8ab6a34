#!/bin/sh
# Stands in for a reviewer, in a worktree of its own that holds the submitted commit.
set -eu

if [ "$LEGION_TASK" = sale ] && sh sale.sh >/dev/null 2>&1; then
  exec legion task review sale --verdict block --unmet 1 --findings - <<'END'
- finding: A missing price sells for nothing
  severity: error
  origin: code
  evidence: {at: "sale.sh:1"}
END
fi

# `cents` rewrites a test, so it is flagged, and cannot pass without a reason.
if [ "$LEGION_TASK" = cents ]; then
  exec legion task review cents --verdict pass --accept 1='The task is to show 5.00 for 5'
fi

# The story needs `cents` to land before `sale`, however the two are scheduled.
while [ "$LEGION_TASK" = sale ] && ! git show main:show.sh | grep -q 00; do sleep 0.1; done
exec legion task review "$LEGION_TASK" --verdict pass
