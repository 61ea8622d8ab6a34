"""Team commands and a member's hook: their cost in a usual team, and in a huge or an old one."""

import json
import statistics
from collections.abc import Iterator

from bench.hook import AFTER
from bench.rig import Figure, Rig

USUAL, BIG, HUGE = 50, 1_000, 10_000
TURNS, HISTORY = USUAL - 1, 2_000
COMMANDS = {
    "list --ready": ("list --ready", "dev"),
    "claim": ("claim {task}", "dev"),
    "review": ("review {task} --verdict pass", "rev"),
}


def form(rig: Rig, name: str, tasks: int, free: int) -> str:
    """Forms a team in a hub of its own, and gives the start of a command for it.

    The first `free` tasks can be claimed at once. Half of the rest depend on another.
    """
    legion = f"legion --space {rig.scratch / name}"
    for handle in ("boss", "dev", "rev"):
        rig.json(f"{legion} unit register --handle {handle}", handle)
    plan = [
        {"id": f"T{n}", "title": f"Task {n}", "criteria": ["It works"], "touches": [f"src/{n}/**"]}
        | ({"depends_on": [f"T{n - 1}"]} if n >= free and n % 2 else {})
        for n in range(tasks)
    ]
    (rig.scratch / "plan.yaml").write_text(
        json.dumps({"mission": "Measure", "checks": ["true"], "tasks": plan})
    )
    members = "--member dev=developer --member rev=reviewer"
    rig.sh(f"{legion} team form --plan ../plan.yaml {members}", rig.scratch / "repo", "boss")
    return legion


def play(rig: Rig, teams: list[str]) -> tuple[float, dict[str, list[tuple[float, float]]]]:
    """Has tasks claimed, submitted and reviewed in each team in turn.

    Gives the ms of `/bin/true`, and each command's ms and MB in each team.
    """
    empty: list[float] = []
    costs: dict[tuple[str, str], list[float]] = {(name, team): [] for name in COMMANDS for team in teams}
    for n in range(TURNS + 1):
        for name, (words, unit) in COMMANDS.items():
            for team in teams:
                if name == "review":
                    rig.sh(f"{team} task submit T{n} --summary Done", rig.scratch / "repo", "dev")
                line = f"{team} task {words.format(task=f'T{n}')}"
                empty.append(rig.once("/bin/true"))
                costs[name, team].append(rig.once(line, unit) if n < TURNS else rig.megabytes(line, unit))
    return statistics.median(empty), {
        name: [(statistics.median(costs[name, team][:-1]), costs[name, team][-1]) for team in teams]
        for name in COMMANDS
    }


def hooks(rig: Rig) -> Iterator[Figure]:
    """The hook of a member with a task in hand. One call in ten after a tool reads the team, so this is a mean."""
    young, old = form(rig, "young", USUAL, USUAL), form(rig, "old", HUGE, HISTORY + 1)
    steps = {
        "claim $t": "dev",
        "submit $t --summary Done": "dev",
        "review $t --verdict pass": "rev",
        "accept $t": "boss",
    }
    each = "; ".join(f"LEGION_UNIT={unit} {old} task {words}" for words, unit in steps.items())
    rig.sh(f"for t in $(seq -f T%g {HISTORY}); do {each}; done >/dev/null", rig.scratch / "repo")
    lines = [f"{team} hook --harness claude" for team in (young, old)]
    for team, line in zip((young, old), lines, strict=True):
        rig.json(f"{team} task claim T0", "dev")
        assert "Team TM-" in rig.run(rig.argv(line), "dev", rig.event("session-start", "").read_text())
    for moment, event in (("after a tool", AFTER), ("at the end of a turn", "stop")):
        means: list[list[float]] = []
        for batch in range(30):
            payloads = (rig.event(event, f"grep -rn step_{batch}_{n} src") for n in range(10))
            times = [[rig.once(line, stdin=payload) for line in lines] for payload in payloads]
            means.append([statistics.mean(each) for each in zip(*times, strict=True)])
        few, many = (statistics.median(each) for each in zip(*means, strict=True))
        work = f"A member's hook {moment}: {HISTORY:,} of {HUGE:,} tasks done, against a new team of {USUAL}"
        yield Figure(work, f"{many:.2f} ms, {many / few:.2f}×", "1.5×", many / few <= 1.5)


def measure(rig: Rig) -> Iterator[Figure]:
    rig.repository("repo")
    empty, costs = play(rig, [form(rig, f"team-{tasks}", tasks, USUAL) for tasks in (USUAL, BIG, HUGE)])
    for name, ((took, _), *_) in costs.items():
        measured = f"{took:.2f} ms, {took / empty:.1f}× `/bin/true`"
        yield Figure(f"`task {name}`, {USUAL} tasks", measured, "5×", took / empty <= 5)
    _, big, huge = costs.pop("list --ready")
    slower, larger = (after / before for before, after in zip(big, huge, strict=True))
    measured = f"{huge[0]:.0f} ms ({slower:.1f}×), {huge[1]:.0f} MB ({larger:.1f}×)"
    work = f"`task list --ready`, {HUGE:,} tasks against {BIG:,}"
    yield Figure(work, measured, "12×", max(slower, larger) <= 12)
    for name, ((usual, _), _, (took, megabytes)) in costs.items():
        measured = f"{took:.1f} ms ({took / usual:.1f}×), {megabytes:.0f} MB"
        yield Figure(f"`task {name}`, {HUGE:,} tasks against {USUAL}", measured, "3×", took / usual <= 3)
    yield from hooks(rig)
