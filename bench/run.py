"""A run of trivial tasks: against the same git work in a plain loop, and against ten times as many."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.rig import Figure, Rig

FEW, MANY, SEATS, ROUNDS = 100, 1_000, 8, 3
CHECK = "true"
COMMIT = 'git add -A; git commit -qm "$LEGION_TASK"'
WORK = f'touch "$LEGION_TASK"; {COMMIT}'
# The same with a repository that does not grow. Tasks that edit the same file are never under way together.
FILES = 50
EDIT = f'echo "$LEGION_TASK" >file-$((${{LEGION_TASK#T}} % {FILES})); {COMMIT}'
# For each task, as in a run: a worktree to work in, one to review in, and a merge that is checked before it lands.
LOOP = f"""
git branch target
git worktree add -q --detach ../landing target
for LEGION_TASK in $(seq -f T%g $1); do
  git worktree add -q -b $LEGION_TASK ../work target
  (cd ../work; {WORK}; sh -c {CHECK}; test -z "$(git status --porcelain)")
  git worktree add -q -b $LEGION_TASK-review ../review $LEGION_TASK
  git worktree remove ../review
  (cd ../landing; git merge -q --no-ff -m "Merge $LEGION_TASK" $LEGION_TASK; sh -c {CHECK})
  git -C ../landing update-ref refs/heads/target HEAD
  git worktree remove ../work
  git branch -qD $LEGION_TASK $LEGION_TASK-review
done
"""


@dataclass
class Took:
    """In seconds. `dispatcher` is the CPU time of that process alone."""

    wall: float
    dispatcher: float


def fresh_repository(rig: Rig, files: int = 1) -> Path:
    number = len(list(rig.scratch.glob("trivial-*")))
    (rig.scratch / f"trivial-{number}").mkdir()
    return rig.repository(f"trivial-{number}/repo", files)


def assert_landed(rig: Rig, repo: Path, target: str, tasks: int, files: int) -> None:
    assert len(rig.sh(f"git ls-tree --name-only {target}", repo).split()) == files
    assert int(rig.sh(f"git rev-list --count --no-merges {target}", repo)) == tasks + 1


def loop(rig: Rig, tasks: int) -> float:
    repo, start = fresh_repository(rig), time.monotonic()
    rig.sh(f"set -- {tasks}; {LOOP}", repo)
    took = time.monotonic() - start
    assert_landed(rig, repo, "target", tasks, tasks + 1)
    return took


def run(rig: Rig, tasks: int, work: str = WORK, files: int = 1) -> Took:
    repo = fresh_repository(rig, files)
    roles = {
        "developer": {
            "command": f"{work}; legion task submit $LEGION_TASK --summary Done",
            "count": SEATS - 2,
        },
        "reviewer": {"command": "legion task review $LEGION_TASK --verdict pass", "count": 2},
    }
    listed = [{"id": f"T{n}", "title": "Trivial"} for n in range(tasks)]
    (repo / "../plan.yaml").write_text(json.dumps({"checks": [CHECK], "roles": roles, "tasks": listed}))
    argv = rig.argv(f"fleet --space {repo.parent / 'hub'} run ../plan.yaml --mux headless --format json")
    with (repo / "../result").open("w+") as result:
        start = time.monotonic()
        with subprocess.Popen(
            argv, env=rig.env(), cwd=repo, stdout=result, stderr=subprocess.DEVNULL
        ) as fleet:
            # Its own times can be read for as long as it has not been reaped.
            os.waitid(os.P_PID, fleet.pid, os.WEXITED | os.WNOWAIT)
            wall = time.monotonic() - start
            ticks = Path(f"/proc/{fleet.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        result.seek(0)
        assert_landed(rig, repo, json.load(result)["into"], tasks, files + tasks if work == WORK else files)
    return Took(wall, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"))


def growth(work: str, few: list[Took], many: Took) -> Figure:
    wall = many.wall / statistics.median(each.wall for each in few)
    cpu = many.dispatcher / statistics.median(each.dispatcher for each in few)
    measured = f"{many.wall:.0f} s, {wall:.1f}×; the dispatcher's CPU {many.dispatcher:.0f} s, {cpu:.1f}×"
    return Figure(f"{MANY:,} tasks against {FEW}, {work}", measured, "11×", wall <= 11)


def measure(rig: Rig) -> Iterator[Figure]:
    rounds = [(run(rig, FEW), loop(rig, FEW)) for _ in range(ROUNDS)]
    few = statistics.median(ours.wall for ours, _ in rounds)
    plain = statistics.median(theirs for _, theirs in rounds)
    measured = f"{few:.1f} s; a plain loop {plain:.1f} s: {few / plain:.2f}×"
    yield Figure(f"`run`, {FEW} trivial tasks on {SEATS} seats", measured, "1.5×", few / plain <= 1.5)
    yield growth("each adding a file", [ours for ours, _ in rounds], run(rig, MANY))
    edits = [run(rig, FEW, EDIT, FILES) for _ in range(ROUNDS)]
    yield growth(f"each editing one of {FILES} files", edits, run(rig, MANY, EDIT, FILES))
