"""A hub of 100 units and a million messages: time, memory, disk and inodes."""

import shutil
import time
from collections.abc import Iterator

from bench import hook, mail
from bench.rig import Figure, Rig

UNITS, EACH = 100, 10_000


def measure(rig: Rig) -> Iterator[Figure]:
    source, hub = rig.scratch / "source", rig.scratch / "million"
    seconds = peak = 0.0
    for n in range(UNITS):
        mail.export(source, f"u{n}" if n else "bo", EACH - mail.UNREAD, mail.UNREAD, n * EACH)
        start = time.monotonic()
        peak = max(peak, rig.megabytes(f"legion admin migrate --from {source} --to {hub}"))
        seconds += time.monotonic() - start
        shutil.rmtree(source)
    yield Figure(
        f"Import {UNITS * EACH:,} messages for {UNITS} units", f"{seconds:.0f} s, {peak:.0f} MB", "none", True
    )
    size, inodes = (int(rig.run(["du", "-s", unit, str(hub)]).split()[0]) for unit in ("-B1", "--inodes"))
    yield Figure("That hub", f"{size / 1e9:.1f} GB, {inodes:,} inodes", "none", True)

    commands = [
        "mail inbox --unread",
        "mail inbox --limit 20",
        "mail thread t5000",
        "unit who",
        "mail send --to u1 --body hi",
    ]
    lines = [f"legion --space {hub} {command}" for command in commands]
    assert [len(rig.json(line, "bo")) for line in lines[:4]] == [mail.UNREAD, 20, mail.THREAD, UNITS + 1]
    for command, line, took in zip(commands, lines, rig.medians(lines, "bo", runs=10), strict=True):
        name = " ".join(command.split()[: 4 if "inbox" in command else 2])
        yield Figure(f"`{name}`", f"{took:.2f} ms, {rig.megabytes(line, 'bo'):.1f} MB", "none", True)
    empty, took = hook.medians(rig, [hook.joined(rig, hub)], hook.AFTER)
    yield hook.against("The hook", took, empty, 2.2)
    start = time.monotonic()
    peak = rig.megabytes(f"legion --space {hub} doctor")
    yield Figure(
        "`doctor`, which reads it all", f"{time.monotonic() - start:.0f} s, {peak:.0f} MB", "none", True
    )
