#!/bin/sh
# Stands in for an agent that is spawned by hand. It answers a greeting, and takes the next step that `legion` suggests.
set -u

here=$(dirname "$0")

# Prints the verb and the task of that step, such as `claim add-tax`.
next_step() {
  legion task list 2>&1 >/dev/null | sed -n 's/^→ legion task \([a-z]*\) \([^ ]*\).*/\1 \2/p' | head -n 1
}

while :; do
  step=$(next_step)
  export LEGION_TASK="${step#* }"
  case $step in
  claim*) legion task claim "$LEGION_TASK" ;;
  submit*)
    notes=$(mktemp)
    legion task show "$LEGION_TASK" >"$notes"
    LEGION_BRIEF=$notes sh "$here/developer.sh"
    rm "$notes"
    ;;
  review*) sh "$here/reviewer.sh" ;;
  *)
        if legion mail await --format json | grep '"thread": *"hello"' >/dev/null; then
      legion mail send --to council --thread hello --body "Yes. I am on $(git branch --show-current)."
    fi
    ;;
  esac
done
