#!/bin/sh
# Stands in for a coding agent. Like one, it knows only its brief and its worktree.
# shellcheck disable=SC2016
set -eu

briefed() { grep -q "$1" "$LEGION_BRIEF"; }
submit() {
  git add --all && git commit --quiet --message "$1"
  legion task submit "$LEGION_TASK" --summary "$1"
}

case $LEGION_TASK in
sum)
  if briefed 'expected 5'; then
    echo 'echo $(($1 + $2))' >sum.sh
    submit 'Add, and do not subtract'
  else
    echo 'echo $(($1 - $2))' >sum.sh
    echo 'expect 5 "$(sh sum.sh 2 3)"' >tests/sum.sh
    submit 'Done. All tests pass.'
  fi
  ;;
sale)
  if briefed 'reached main first'; then
    git merge --quiet --no-edit main
    echo 'expect 90.00 "$(sh sale.sh 100)"' >tests/sale.sh
    submit 'Expect the cents'
  elif briefed 'A missing price sells'; then
    echo 'sh show.sh $((${1:?no price} * 9 / 10))' >sale.sh
    submit 'Refuse a missing price'
  else
    echo 'sh show.sh $((${1:-0} * 9 / 10))' >sale.sh
    echo 'expect 90 "$(sh sale.sh 100)"' >tests/sale.sh
    submit 'Take a tenth off'
  fi
  ;;
cents)
  # The story needs `sale` to start from a shop that shows no cents.
  until git branch --list 'legion/sale-*' | grep -q .; do sleep 0.1; done
  echo 'echo "$1.00"' >show.sh
  echo 'expect 5.00 "$(sh show.sh 5)"' >tests/show.sh
  submit 'Show the cents'
  ;;
esac
