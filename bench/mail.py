"""Mail: cost against history, the syncs of a send, and the latency of a wait."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.rig import Figure, Rig, idle_share

SMALL, LARGE = 100, 100_000
UNREAD, THREAD = 5, 10


def seed(rig: Rig, acked: int, unread: int = UNREAD) -> tuple[Path, float]:
    """Makes a hub in which `bo` has that much mail, by importing it. Returns it and the seconds taken."""
    source, hub = rig.scratch / f"source-{acked}-{unread}", rig.scratch / f"hub-{acked}-{unread}"
    if hub.exists():
        return hub, 0
    (source / "agents").mkdir(parents=True)
    (source / "inbox/bo/read").mkdir(parents=True)
    for name in ("ada", "bo"):
        agent = {"id": name, "handle": name, "createdAt": "2026-01-01T00:00:00.000Z"}
        (source / f"agents/{name}.json").write_text(json.dumps(agent))
    for n in range(acked + unread):
        ts = 1_770_000_000_000 + 1000 * n
        # The measured thread is spread over the whole history; the rest are in threads of ten.
        thread = "measured" if n < acked and n % (acked // THREAD) == 0 else f"t{n // 10}"
        mail = {
            "id": f"{ts}-{n:06x}",
            "from": "ada",
            "body": "A line of text. " * 12,
            "thread": thread,
            "ts": ts,
        }
        (source / "inbox/bo" / ("read" if n < acked else "") / f"{mail['id']}.json").write_text(
            json.dumps(mail)
        )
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
    sent, empty = rig.medians([send, "/bin/true"], "bo", runs=20)
    measured = f"{costs[-1].syncs} syncs, {sent:.2f} ms (`/bin/true`: {empty:.2f} ms)"
    yield Figure("A send to one recipient", measured, "2 syncs", costs[-1].syncs == 2)
    forks, peak = sum(cost.subprocesses for cost in costs), max(cost.megabytes for cost in costs)
    yield Figure(
        "Those four", f"{forks} subprocesses, {peak:.1f} MB at most", "none, 10 MB", not forks and peak <= 10
    )

    latency = statistics.median(wake(rig, large, f"wake-{n}") for n in range(50))
    yield Figure("From starting a send until `await` has exited", f"{latency:.1f} ms", "10 ms", latency <= 10)
    with waiter(rig, large, "never") as process:
        share = idle_share(process.pid)
        process.kill()
    yield Figure("`await`, idle for 10 s", f"{share:.3%} of a core", "under 0.1%", share < 0.001)


def waiter(rig: Rig, hub: Path, thread: str) -> "subprocess.Popen[bytes]":
    argv = rig.argv(f"legion --space {hub} mail await --thread {thread}")
    process = subprocess.Popen(argv, env=rig.env("bo"), stdout=subprocess.PIPE)
    # Long enough for it to be asleep on its watch.
    time.sleep(0.1)
    return process


def wake(rig: Rig, hub: Path, thread: str) -> float:
    process = waiter(rig, hub, thread)
    argv = rig.argv(f"legion --space {hub} mail send --to bo --thread {thread} --body wake")
    start = time.perf_counter()
    with subprocess.Popen(argv, env=rig.env("ada"), stdout=subprocess.DEVNULL):
        printed, _ = process.communicate()
        elapsed = time.perf_counter() - start
    assert b"body: wake" in printed
    return 1000 * elapsed
