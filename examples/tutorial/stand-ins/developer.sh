#!/bin/sh
# Stands in for a coding agent. Like one, it knows only its brief and its worktree.
set -eu

briefed() { grep -q "$1" "$LEGION_BRIEF"; }

# Writes the function $1, whose source is on standard input, and a test that the call $2 gives $3. Then submits.
build() {
  cat >"$1.py"
  cat >"tests/test_$1.py" <<END
import unittest

from $1 import $1


class Test(unittest.TestCase):
    def test_$1(self):
        self.assertEqual($2, $3)
END
  git add --all
  git commit --quiet --message "Write $1()"
  legion task submit "$LEGION_TASK" --summary "$2 gives $3."
}

case $LEGION_TASK in
total-*)
  build total 'total([100, 250])' 350 <<'END'
def total(prices):
    return sum(prices)
END
  ;;
apply-*)
  if briefed 'negative price'; then
    build discount 'discount(200, 10)' 180 <<'END'
def discount(cents, percent):
    if percent > 100:
        raise ValueError("a discount is at most 100%")
    return cents * (100 - percent) // 100
END
  else
    build discount 'discount(200, 10)' 180 <<'END'
def discount(cents, percent):
    return cents * (100 - percent) // 100
END
  fi
  ;;
add-tax*)
  rate=$(sed -n 's/.*[Uu]se \([0-9][0-9]*\)%.*/\1/p' "$LEGION_BRIEF" | tail -n 1)
  [ -n "$rate" ] || exec legion task block "$LEGION_TASK" --reason 'Which rate of tax applies?'
  build tax 'tax(100)' "$rate" <<END
def tax(cents):
    return cents * $rate // 100
END
  ;;
esac
