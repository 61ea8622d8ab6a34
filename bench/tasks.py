"""Team commands: their cost on a usual list, and how that grows with a huge one."""

import json
import statistics
from collections.abc import Iterator

from bench.rig import Figure, Rig

USUAL, BIG, HUGE = 50, 1_000, 10_000


def play(rig: Rig, tasks: int, turns: int) -> dict[str, tuple[float, float]]:
    """Has `turns` tasks of a new team claimed, submitted and reviewed. Gives each command's ms and MB."""
    hub = f"--space {rig.scratch / f'team-{tasks}'}"
    for name in ("boss", "dev", "rev"):
        rig.json(f"legion {hub} unit register --handle {name}", name)
    plan = [
        {"id": f"T{n}", "title": f"Task {n}", "criteria": ["It works"], "touches": [f"src/{n}/**"]}
        | ({"depends_on": [f"T{n - 1}"]} if n > turns and n % 2 else {})
        for n in range(tasks)
    ]
    (rig.scratch / "plan.yaml").write_text(
        json.dumps({"mission": "Measure", "checks": ["true"], "tasks": plan})
    )
    form = f"legion {hub} team form --plan ../plan.yaml --member dev=developer --member rev=reviewer"
    rig.run(rig.argv(f"sh -c 'cd repo && {form}'"), "boss")

    times: dict[str, list[float]] = {}
    megabytes: dict[str, float] = {}
    for n in range(turns + 1):
        steps = [
            ("/bin/true", "/bin/true", ""),
            ("list --ready", f"legion {hub} task list --ready", "dev"),
            ("claim", f"legion {hub} task claim T{n}", "dev"),
            ("review", f"legion {hub} task review T{n} --verdict pass", "rev"),
        ]
        for name, line, unit in steps:
            if name == "review":
                rig.run(rig.argv(f"sh -c 'cd repo && legion {hub} task submit T{n} --summary Done'"), "dev")
            if n < turns:
                times.setdefault(name, []).append(rig.once(line, unit))
            else:
                megabytes[name] = rig.megabytes(line, unit)
    return {name: (statistics.median(each), megabytes[name]) for name, each in times.items()}


def measure(rig: Rig) -> Iterator[Figure]:
    rig.repository("repo")
    usual, big, huge = play(rig, USUAL, USUAL - 1), play(rig, BIG, 11), play(rig, HUGE, 11)
    empty, _ = usual.pop("/bin/true")
    for name, (took, _) in usual.items():
        measured = f"{took:.2f} ms, {took / empty:.1f}× `/bin/true`"
        yield Figure(f"`task {name}`, {USUAL} tasks", measured, "5×", took / empty <= 5)
    for name in usual:
        slower, larger = (after / before for before, after in zip(big[name], huge[name], strict=True))
        measured = f"{huge[name][0]:.0f} ms ({slower:.1f}×), {huge[name][1]:.0f} MB ({larger:.1f}×)"
        yield Figure(
            f"`task {name}`, {HUGE:,} tasks against {BIG:,}", measured, "12×", max(slower, larger) <= 12
        )
