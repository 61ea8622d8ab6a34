#!/bin/sh
# Stands in for a coding agent: reads its brief, does the work, commits and reports.
set -eu

# The brief is the first unread message, and also a file.
legion mail await
page=$(sed -n 's/^Write the \(.*\) page\.$/\1/p' "$LEGION_BRIEF")

echo "<h1>$page</h1>" >"$page.html"
git add "$page.html"
git commit --quiet --message "Add the $page page"

legion mail send --reply-to "$LEGION_THREAD" --body "Committed $page.html."

# Stay on call until closed.
legion mail await --timeout 120000
