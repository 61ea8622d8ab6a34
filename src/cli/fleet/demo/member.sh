#!/bin/sh
# Stands in for a team's members: a developer who boasts before it works, and a reviewer.
set -eu

# Rings are not needed here, and would only clutter the screen.
stty -echo 2>/dev/null || true
next_mail() { legion mail await --timeout 120000 >/dev/null; }
submit() {
  echo "\$ legion task submit T1 --summary '$1'"
  legion task submit T1 --summary "$1" >/dev/null
}

next_mail
if [ "$1" = dev ]; then
  legion task claim T1 >/dev/null 2>&1
  submit 'Done. All tests pass.' || echo "(exit $?)"

  # shellcheck disable=SC2016
  echo 'echo $(($1 + $2))' >total.sh
  echo "\$ git commit -am 'Add, and do not subtract'"
  git commit --quiet -am 'Add, and do not subtract'
  submit 'The total subtracted. It adds now.' 2>/dev/null && echo "(exit 0)"
  legion mail send --to council --body 'T1 is in review.' >/dev/null
else
  next_mail
  legion task review T1 --verdict pass
fi

# Stay on call until closed.
while next_mail; do :; done
