"""Each limited input at a tenth of its limit and at the limit. Ten times the size may cost twelve."""

import json
import statistics
from collections.abc import Callable, Iterator

from bench.hook import AFTER, BEFORE
from bench.rig import Figure, Rig

MIB = 1 << 20


def measure(rig: Rig) -> Iterator[Figure]:
    hub, file = f"--space {rig.scratch / 'growth'}", rig.scratch / "input"
    for name in ("ada", "bo"):
        rig.json(f"legion {hub} unit register --handle {name}", name)
    rig.json(f"legion {hub} config set guard.scope all")
    hook = f"legion {hub} hook --harness claude"
    rig.run(rig.argv(hook), "ada", rig.event("session-start", "").read_text())

    def result(size: int) -> str:
        event = json.loads(rig.event(AFTER, "cat log").read_text())
        return json.dumps(event | {"tool_response": {"stdout": "a line of 16 B\n" * (size // 16)}})

    def command(size: int) -> str:
        return rig.event(BEFORE, "ls -l a | wc && " * (size // 16) + "ls").read_text()

    def envelope(size: int) -> str:
        return "---\nnotes:\n" + "- a line of 20 bytes\n" * (size // 21) + "---\n"

    cases: list[tuple[str, int, Callable[[int], str], str]] = [
        ("A body of 1 MiB", MIB, lambda size: "x" * size, f"legion {hub} send --to bo --body-file -"),
        ("A hook payload of 16 MiB", 16 * MIB - 4096, result, hook),
        ("A guarded command of 64 KiB", MIB // 16 - 64, command, hook),
        ("YAML of 8 MiB", 8 * MIB - 64, envelope, f"/bin/sh -c 'legion {hub} envelope check -; true'"),
    ]
    for work, limit, make, line in cases:
        costs = []
        for size in (limit // 10, limit):
            file.write_text(make(size))
            took = statistics.median(rig.once(line, "ada", file) for _ in range(5))
            costs.append((took, rig.megabytes(line, "ada", file.read_text())))
        slower, larger = (after / before for before, after in zip(*costs, strict=True))
        measured = f"{costs[1][0]:.0f} ms ({slower:.1f}×), {costs[1][1]:.0f} MB ({larger:.1f}×)"
        yield Figure(f"{work}, against a tenth", measured, "12×", max(slower, larger) <= 12)
