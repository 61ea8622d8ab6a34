"""A real backlog, beside the least time that its seats allow. `NIGHT=apart,chain` chooses among them."""

import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from bench import backlogs
from bench.backlogs import REVIEW, Backlog, count
from bench.rig import Figure, Rig

ALL = {
    "apart": backlogs.APART,
    "one-file": backlogs.ONE_FILE,
    "changelog": backlogs.CHANGELOG,
    "chain": backlogs.CHAIN,
    "flaky": backlogs.FLAKY,
    "clashing": backlogs.CLASHING,
    "two-places": backlogs.TWO_PLACES,
    "large": backlogs.LARGE,
}


@dataclass
class Night:
    seconds: float
    landed: int
    is_green: bool
    turns: int
    checks: int


def run(rig: Rig, backlog: Backlog, name: str) -> Night:
    """With the settings that `fleet init` writes."""
    repo = backlog.repository(rig, name)
    home = repo.parent
    settings = {
        "checks": ["sh check.sh"],
        "sandbox": True,
        "writable": [str(home / "notes")],
        "run.checks": backlog.places,
    }
    (repo / ".legion.yaml").write_text(json.dumps(settings))
    rig.sh("git add -A; git commit -qm settings", repo)
    submit = 'legion task submit $LEGION_TASK --summary "Turn $$"'
    roles = {
        "developer": {"command": f"{home}/work $LEGION_TASK; {submit}", "count": backlog.seats},
        "reviewer": {
            "command": f"sleep {REVIEW}; legion task review $LEGION_TASK --verdict pass",
            "count": backlog.seats,
        },
    }
    numbers = range(1, backlog.tasks + 1)
    tasks = [{"id": f"T{n}", "title": f"Task {n}", "depends_on": backlog.depends_on(n)} for n in numbers]
    (home / "plan.yaml").write_text(json.dumps({"roles": roles, "tasks": tasks}))
    start = time.monotonic()
    rig.sh("fleet --space ../hub run ../plan.yaml --mux headless >../log 2>&1 || :", repo)
    seconds = time.monotonic() - start
    return Night(seconds, *backlog.landed(rig, repo), count(repo, "turns"), count(repo, "checks"))


def measure(rig: Rig) -> Iterator[Figure]:
    for name in os.environ.get("NIGHT", ",".join(ALL)).split(","):
        backlog = ALL[name]
        night, turns = run(rig, backlog, f"night-{name}"), backlog.tasks + backlog.extra_turns
        ratio, checks = night.seconds / backlog.bound, night.checks / backlog.tasks
        has_failures = bool(backlog.flaky) or backlog.rework != ":"
        yield Figure(
            backlog.name,
            f"{night.seconds:.0f} s, {ratio:.2f}× the bound of {backlog.bound} s; "
            f"{night.landed} landed in {night.turns} turns; {checks:.2f} check runs a task",
            f"1.25×; {turns} turns" + ("" if has_failures else "; 2.5 runs"),
            ratio <= 1.25
            and (night.landed, night.is_green) == (backlog.tasks, True)
            and night.turns <= turns
            and (has_failures or checks <= 2.5),
        )
