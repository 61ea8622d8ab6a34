"""Prints each figure beside its target, as Markdown, and exits 1 if any is missed."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import (
    bernstein,
    fleet,
    growth,
    hook,
    host_soak,
    hosts,
    mail,
    night,
    night_peers,
    peer,
    reading,
    report,
    results,
    run,
    scale,
    soak,
    sources,
    tasks,
    worktrees,
)
from bench.rig import Figure, Rig

SUITES: dict[str, Callable[[Rig], Iterator[Figure]]] = {
    "peer": peer.measure,
    "mail": mail.measure,
    "hook": hook.measure,
    "tasks": tasks.measure,
    "fleet": fleet.measure,
    "growth": growth.measure,
    "sources": sources.measure,
    "reading": reading.measure,
    "results": results.measure,
    "report": report.measure,
    "run": run.measure,
    "night": night.measure,
    "night-peers": night_peers.measure,
    "bernstein": bernstein.measure,
    "scale": scale.measure,
    "soak": soak.measure,
    "host-soak": host_soak.measure,
    "hosts": hosts.measure,
    "worktrees": worktrees.measure,
}
# These take minutes and gigabytes, so they run only when they are named.
LONG = (
    "report",
    "run",
    "night",
    "night-peers",
    "bernstein",
    "scale",
    "soak",
    "host-soak",
    "hosts",
    "worktrees",
)


def main(target: Path, names: list[str]) -> int:
    if unknown := set(names) - set(SUITES):
        sys.exit(f"no suite called {', '.join(unknown)}; there are {', '.join(SUITES)}")
    missed = 0
    print("| Work | Measured | Target |\n| --- | --- | --- |")
    # Beside the build, since /tmp may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        rig = Rig(target / "installed", Path(scratch))
        # A file that the linker has just written takes longer to map than a copy, which is what users run.
        shutil.rmtree(rig.programs, ignore_errors=True)
        rig.programs.mkdir()
        for program in ("legion", "fleet"):
            shutil.copy(target / "release" / program, rig.programs)
        for name in names or [name for name in SUITES if name not in LONG]:
            for figure in SUITES[name](rig):
                verdict = "" if figure.met else " **missed**"
                print(f"| {figure.work} | {figure.measured} | {figure.target}{verdict} |", flush=True)
                missed += not figure.met
    return 1 if missed else 0


sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
