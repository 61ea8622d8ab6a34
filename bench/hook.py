"""The hook, which runs on every tool call of every agent, with the governor and the guard on."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.mail import LARGE, SMALL, seed
from bench.rig import Figure, Rig, timed

FLOOD, STEPS = 10_000, 10_000
AFTER, BEFORE = "post-tool-shell-ok", "pre-tool-shell"


def joined(rig: Rig, hub: Path) -> str:
    """Starts the recorded conversation as `bo`, lets its mail be announced, and returns the hook's line."""
    line = f"legion hook --harness claude --space {hub}"
    (hub / "config.yaml").write_text("governor.mode: steer\nguard.scope: all\n")
    assert "You are bo" in rig.run(rig.argv(line), "bo", rig.event("session-start", "").read_text())
    # The next hook must have found its unit, and not merely have given up early.
    rig.json(f"legion --space {hub} mail send --to bo --body proof", "ada")
    assert "proof" in rig.run(rig.argv(line), stdin=rig.event(AFTER, "ls").read_text())
    return line


def medians(rig: Rig, lines: list[str], event: str, rounds: int = 500) -> list[float]:
    """`/bin/true`, then each hook. Every call is a new step, about which there is nothing to say."""
    times = []
    for n in range(rounds):
        payload = rig.event(event, f"cd src && grep -rn 'fn step_{n}' . | head -20")
        results = [timed(rig.argv(line), rig.env(), payload) for line in ["/bin/true", *lines]]
        assert not any(said for _, said in results)
        times.append([took for took, _ in results])
    return [statistics.median(each) for each in zip(*times, strict=True)]


def against(work: str, took: float, empty: float, most: float) -> Figure:
    return Figure(work, f"{took:.2f} ms, {took / empty:.2f}× `/bin/true`", f"{most}×", took / empty <= most)


def measure(rig: Rig) -> Iterator[Figure]:
    hubs = [hub for hub, _ in (seed(rig, SMALL), seed(rig, LARGE), seed(rig, SMALL, FLOOD))]
    lines = [joined(rig, hub) for hub in hubs]
    empty, few, many, flooded = medians(rig, lines, AFTER)
    yield against(f"The hook after a tool, {SMALL} acked", few, empty, 2.2)
    yield against(f"The same with {LARGE:,} acked", many, empty, 2.2)
    measured = f"{flooded / few:.2f}× the first"
    yield Figure(f"The same with {FLOOD:,} unread, once announced", measured, "3×", flooded / few <= 3)
    medians(rig, lines[:1], AFTER, STEPS)
    assert rig.json(f"legion --space {hubs[0]} governor status bo")["steps"] > STEPS
    empty, late = medians(rig, lines[:1], AFTER)
    yield against(f"The same after {STEPS:,} steps", late, empty, 2.2)
    cost = rig.cost(lines[1], stdin=rig.event(AFTER, "ls src").read_text())
    measured = f"{cost.subprocesses} subprocesses, {cost.syncs} syncs"
    yield Figure("That hook", measured, "none", cost.subprocesses + cost.syncs == 0)

    rig.json(f"legion --space {hubs[0]} gov posture govern --unit bo")
    empty, governing, building = medians(rig, lines[:2], BEFORE)
    for line in lines[:2]:
        assert "block" in rig.run(rig.argv(line), stdin=rig.event(BEFORE, "git push --force").read_text())
    yield against("The guard before a tool", building, empty, 2.5)
    yield against("The same in the `govern` posture", governing, empty, 2.5)
