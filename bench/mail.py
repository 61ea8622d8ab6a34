"""Mail: cost against history, the syncs of a send, and an idle wait."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.rig import Figure, Rig, idle_share

SMALL, LARGE = 100, 100_000
UNREAD, THREAD = 5, 10


def export(source: Path, owner: str, acked: int, unread: int, first: int = 0) -> None:
    """Writes that much mail for `owner` as cyberlegion would. `first` keeps its ids apart from others'."""
    (source / "agents").mkdir(parents=True, exist_ok=True)
    (source / f"inbox/{owner}/read").mkdir(parents=True)
    for name in ("ada", owner):
        agent = {"id": name, "handle": name, "createdAt": "2026-01-01T00:00:00.000Z"}
        (source / f"agents/{name}.json").write_text(json.dumps(agent))
    for n in range(acked + unread):
        ts = 1_770_000_000_000 + 1000 * (first + n)
        # The measured thread is spread over the whole history; the rest are in threads of ten.
        measured = first == 0 and n < acked and n % (acked // THREAD) == 0
        thread = "measured" if measured else f"t{(first + n) // 10}"
        mail = {
            "id": f"{ts}-{n:06x}",
            "from": "ada",
            "body": "A line of text. " * 12,
            "thread": thread,
            "ts": ts,
        }
        folder = source / "inbox" / owner / ("read" if n < acked else "")
        (folder / f"{mail['id']}.json").write_text(json.dumps(mail))


def seed(rig: Rig, acked: int, unread: int = UNREAD) -> tuple[Path, float]:
    """Makes a hub in which `bo` has that much mail, by importing it. Returns it and the seconds taken."""
    source, hub = rig.scratch / f"source-{acked}-{unread}", rig.scratch / f"hub-{acked}-{unread}"
    if hub.exists():
        return hub, 0
    export(source, "bo", acked, unread)
    start = time.monotonic()
    assert rig.json(f"legion admin migrate --from {source} --to {hub}")["messages"] == acked + unread
    return hub, time.monotonic() - start


def measure(rig: Rig) -> Iterator[Figure]:
    (small, _), (large, seconds) = seed(rig, SMALL), seed(rig, LARGE)
    yield Figure(f"Import {LARGE:,} messages", f"{seconds:.0f} s", "under 60 s", seconds < 60)

    reads = [
        ("The unread list", "mail inbox --unread", UNREAD),
        ("The newest 20", "mail inbox --limit 20", 20),
        (f"One thread of {THREAD}", "mail thread measured", THREAD),
    ]
    costs = []
    for work, command, expected in reads:
        lines = [f"legion --space {hub} {command}" for hub in (small, large)]
        assert all(len(rig.json(line, "bo")) == expected for line in lines)
        few, many = rig.medians(lines, "bo")
        measured = f"{few:.2f} ms with {SMALL} acked, {many:.2f} ms with {LARGE:,}: {many / few:.2f}×"
        yield Figure(work, measured, "1.25×", many / few <= 1.25)
        costs.append(rig.cost(lines[1], "bo"))

    send = f"legion --space {large} mail send --to ada --body hello"
    costs.append(rig.cost(send, "bo"))
    measured = f"{costs[-1].syncs} syncs"
    yield Figure("A send to one recipient", measured, "2 syncs", costs[-1].syncs == 2)
    forks, peak = sum(cost.subprocesses for cost in costs), max(cost.megabytes for cost in costs)
    yield Figure(
        "Those four", f"{forks} subprocesses, {peak:.1f} MB at most", "none, 10 MB", not forks and peak <= 10
    )

    with waiter(rig, large, "never") as process:
        share = idle_share(process.pid)
        process.kill()
    yield Figure("`await`, idle", f"{share:.3%} of a core", "under 0.1%", share < 0.001)


def waiter(rig: Rig, hub: Path, thread: str) -> "subprocess.Popen[bytes]":
    argv = rig.argv(f"legion --space {hub} mail await --thread {thread}")
    process = subprocess.Popen(argv, env=rig.env("bo"), stdout=subprocess.PIPE)
    # Long enough for it to be asleep on its watch.
    time.sleep(0.1)
    return process
