"""The hook, which runs on every tool call of every agent."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path

from bench.mail import LARGE, SMALL, seed
from bench.rig import Figure, Rig

FLOOD = 10_000
PAYLOAD = Path("tests/fixtures/payloads/claude/post-tool-shell-ok.json")


def joined(rig: Rig, hub: Path) -> str:
    """Starts the recorded conversation as `bo`, lets its mail be announced, and returns the hook's line."""
    line = f"legion hook --harness claude --space {hub}"
    start = json.loads(PAYLOAD.read_text()) | {"hook_event_name": "SessionStart", "source": "startup"}
    assert "You are bo" in rig.run(rig.argv(line), "bo", json.dumps(start))
    # The next hook must have found its unit, and not merely have given up early.
    rig.json(f"legion --space {hub} mail send --to bo --body proof", "ada")
    assert "proof" in rig.run(rig.argv(line), stdin=PAYLOAD.read_text())
    assert not rig.run(rig.argv(line), stdin=PAYLOAD.read_text())
    return line


def measure(rig: Rig) -> Iterator[Figure]:
    hubs = [seed(rig, SMALL), seed(rig, LARGE), seed(rig, SMALL, FLOOD)]
    lines = [joined(rig, hub) for hub, _ in hubs]
    rounds = [[rig.once(line, stdin=PAYLOAD) for line in ["/bin/true", *lines]] for _ in range(500)]
    empty, few, many, flooded = (statistics.median(times) for times in zip(*rounds, strict=True))
    for acked, took in ((SMALL, few), (LARGE, many)):
        measured = f"{took:.2f} ms, {took / empty:.2f}× `/bin/true`"
        yield Figure(f"A hook with nothing to say, {acked:,} acked", measured, "2.2×", took / empty <= 2.2)
    measured = f"{flooded:.2f} ms, {flooded / few:.2f}× the first"
    yield Figure(f"The same with {FLOOD:,} unread, once announced", measured, "3×", flooded / few <= 3)
    cost = rig.cost(lines[1], stdin=PAYLOAD.read_text())
    measured = f"{cost.subprocesses} subprocesses, {cost.syncs} syncs"
    yield Figure("That hook", measured, "none", cost.subprocesses + cost.syncs == 0)
