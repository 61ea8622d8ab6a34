"""A run of trivial tasks: what each costs, and how that grows with ten times as many."""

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
    return Figure(f"{MANY:,} tasks against {FEW}, {work}", measured, "13×", wall <= 13)


def measure(rig: Rig) -> Iterator[Figure]:
    rounds = [run(rig, FEW) for _ in range(ROUNDS)]
    few = statistics.median(each.wall for each in rounds)
    cost = 1000 * few / FEW
    measured = f"{few:.1f} s: {cost:.0f} ms a task"
    yield Figure(f"`run`, {FEW} trivial tasks on {SEATS} seats", measured, "250 ms a task", cost <= 250)
    yield growth("each adding a file", rounds, run(rig, MANY))
    edits = [run(rig, FEW, EDIT, FILES) for _ in range(ROUNDS)]
    yield growth(f"each editing one of {FILES} files", edits, run(rig, MANY, EDIT, FILES))
