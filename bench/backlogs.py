"""Scripted backlogs, on which agents, checks and reviews take their time by sleeping."""

from dataclasses import dataclass
from pathlib import Path

from bench.rig import Rig

AGENT, CHECK, REVIEW = 12, 6, 4

# `work TASK`, in a worktree: one turn of a developer, which leaves its work committed. Each task adds a test.
WORK = """#!/bin/sh
n=${{1#T}}; echo "$1" >>{home}/notes/turns; sleep {agent}
if [ -e "tests/test_$n.sh" ]; then
  git merge -q --no-edit "${{TARGET:-main}}" >/dev/null 2>&1 || sed -i '/^[<=>|]\\{{7\\}}/d' CHANGELOG.md
  {rework}
else
  mkdir "part$n"; echo "$n" >"part$n/code"; echo "[ -e part$n/code ]" >"tests/test_$n.sh"
  {edit}
fi
git add -A; git commit -qm "$1"
"""
CHECK_SCRIPT = """echo >>{home}/notes/checks; run=$(wc -l <{home}/notes/checks); sleep {check}
[ $((run % {flaky})) != 0 ] || exit 1
for test in tests/*.sh; do . "./$test" || exit 1; done
! grep -q '^<<<<<<<' CHANGELOG.md && [ -z "$(sort part*/port 2>/dev/null | uniq -d)" ]
"""


@dataclass
class Backlog:
    name: str
    # The least time in which any tool could do it, in seconds.
    bound: int
    # What a task does besides adding its own files, and what it does when it is sent back.
    edit: str = ":"
    rework: str = ":"
    tasks: int = 32
    seats: int = 8
    # How many tasks at the end each depend on the one before.
    chain: int = 0
    # Every so many check runs, one fails by chance.
    flaky: int = 0
    places: int = 1000
    extra_turns: int = 3

    def depends_on(self, n: int) -> list[str]:
        return [f"T{n - 1}"] if n > self.tasks - self.chain + 1 else []

    def repository(self, rig: Rig, name: str) -> Path:
        """Beside it are the script `work`, and `notes` with a line for each turn and each check run."""
        home = rig.scratch / name
        (home / "notes").mkdir(parents=True)
        repo = rig.repository(f"{name}/repo")
        (repo / "tests").mkdir()
        (repo / "tests/test_0.sh").write_text("true\n")
        (repo / "CHANGELOG.md").write_text("# Changes\n\n- The first release\n")
        (repo / "shared").write_text("".join(f"line {n}\n\n" for n in range(1, self.tasks + 1)))
        (repo / "check.sh").write_text(CHECK_SCRIPT.format(home=home, check=CHECK, flaky=self.flaky or 10**9))
        (home / "work").write_text(WORK.format(home=home, agent=AGENT, edit=self.edit, rework=self.rework))
        (home / "work").chmod(0o755)
        rig.sh("git add -A; git commit -qm project", repo)
        return repo

    def landed(self, rig: Rig, repo: Path, branch: str = "main") -> tuple[int, bool]:
        """How many tasks `branch` holds, and whether a fresh clone of it passes the check."""
        rig.sh(f"git clone -q --branch {branch} . ../clone", repo)
        clone = repo.parent / "clone"
        is_green = (
            rig.sh("sed 1,2d check.sh | sh >/dev/null 2>&1 && echo green || :", clone).strip() == "green"
        )
        return len(list(clone.glob("part*/code"))), is_green


def count(repo: Path, note: str) -> int:
    return (repo / "../notes" / note).read_text().count("\n")


def bound(turns: int) -> int:
    """The target's first check, so many turns in a row, the last task's proof, review and landing, and the final review."""
    return CHECK + turns * (AGENT + CHECK) + CHECK + REVIEW + CHECK + REVIEW


APART = Backlog("Tasks that share nothing", bound(4))
ONE_FILE = Backlog(
    "Each edits its own line of one file", bound(4), 'sed -i "s/^line $n$/line $n done/" shared'
)
CHANGELOG = Backlog(
    "Each adds a line at the top of the changelog", bound(4), 'sed -i "2a- Task $n" CHANGELOG.md'
)
CHAIN = Backlog("The last six are a chain", bound(6) + 5 * (CHECK + REVIEW), chain=6)
FLAKY = Backlog("Every eleventh check run fails by chance", bound(4) + 2 * CHECK, flaky=11)
# The last to lose is found by a batch and then by its halves, each run twice, and is built, proved, reviewed and landed again.
CLASHING = Backlog(
    "Every eighth is green alone and red with an earlier one",
    bound(5) + 4 * CHECK + CHECK + REVIEW,
    edit='case $((n % 8)) in 0) echo $((n - 1)) ;; *) echo "$n" ;; esac >"part$n/port"',
    rework='echo "new $n" >"part$n/port"',
    extra_turns=4,
)
# Two runs a task and one for every eight landings go through two places. Nothing can run beside the first check, nor during
# the first turn or the last two reviews.
TWO_PLACES = Backlog("`run.checks: 2`", CHECK + AGENT + (2 * 32 + 4) * CHECK // 2 + 2 * REVIEW, places=2)
LARGE = Backlog("512 tasks on 64 seats", bound(8), tasks=512, seats=64)
