"""What it costs to run ships on other machines. Every host is a relay on this one, with a home of its own."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.rig import Figure, Rig, idle_share

WORK = (
    "echo $$ >$LEGION_TASK; git add -A; git commit -qm work; legion task submit $LEGION_TASK --summary done"
)
PASS = "legion task review $LEGION_TASK --verdict pass"
CHAIN, DELAY = 10, 0.05
SLEEP, ROUNDS, SEATS, HOSTS = 20, 4, 8, 8


def plan(tasks: int, seats: int, hosts: dict[str, Any], developer: str = WORK) -> dict[str, Any]:
    names = list(hosts) or ["local"]
    return {
        "checks": ["test -e file-0"],
        "hosts": hosts,
        "roles": {
            "developer": {"command": developer, "count": seats, "hosts": names},
            "reviewer": {"command": PASS, "count": max(1, seats // 4), "hosts": names},
        },
        "tasks": [{"id": f"T{n}", "title": "Trivial"} for n in range(tasks)],
    }


def start(rig: Rig, repo: Path, content: dict[str, Any], flags: str = "") -> subprocess.Popen[bytes]:
    file = repo.with_suffix(".yaml")
    file.write_text(json.dumps(content))
    argv = rig.argv(f"fleet run {file} --mux headless --format json {flags}")
    with repo.with_suffix(".log").open("ab") as log:
        return subprocess.Popen(argv, env=rig.env(), cwd=repo, stdout=subprocess.PIPE, stderr=log)


def seconds(rig: Rig, name: str, content: dict[str, Any]) -> float:
    repo = rig.repository(name)
    began = time.monotonic()
    output, _ = start(rig, repo, content).communicate()
    assert len(json.loads(output)["landed"]) == len(content["tasks"]), repo.with_suffix(".log").read_text()
    return time.monotonic() - began


def busy_seconds() -> float:
    """How long the machine's cores have worked, together."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / 100


def distance(rig: Rig) -> Figure:
    far = {"far": {"via": f"python3 {Path(__file__).with_name('delay.py')} {DELAY}"}}
    took = []
    for name, hosts in (("near", {}), ("far", far)):
        content = plan(CHAIN, 1, hosts)
        for before, task in zip(content["tasks"], content["tasks"][1:], strict=False):
            task["depends_on"] = before["id"]
        took.append(seconds(rig, name, content) / CHAIN)
    measured = f"{took[1]:.2f} s; on this machine {took[0]:.2f} s"
    return Figure("A task, 50 ms away each way", measured, "at most 2 s more", took[1] - took[0] <= 2)


def width(rig: Rig) -> Figure:
    rates, busy = [], 0.0
    for count in (1, HOSTS):
        hosts = {"wide": {"via": "env", "seats": SEATS, "count": count}}
        tasks, before = ROUNDS * SEATS * count, busy_seconds()
        took = seconds(rig, f"wide-{count}", plan(tasks, SEATS * count, hosts, f"sleep {SLEEP}; {WORK}"))
        rates.append(60 * tasks / took)
        busy = (busy_seconds() - before) / took
    ratio = rates[1] / rates[0]
    measured = (
        f"{rates[1]:.0f} tasks a minute against {rates[0]:.0f}: {ratio:.1f}×, with {busy:.1f} cores busy"
    )
    return Figure(
        f"{SEATS * HOSTS} seats on {HOSTS} hosts, against {SEATS} on one", measured, "6×", ratio >= 6
    )


def idle(rig: Rig) -> Figure:
    repo, hosts = rig.repository("idle"), {"idle": {"via": "env", "count": HOSTS}}
    with start(rig, repo, plan(HOSTS, HOSTS, hosts, "sleep 600")) as dispatcher:
        try:
            while sum(ship["status"] == "active" for ship in rig.json("fleet missions")) < HOSTS:
                assert dispatcher.poll() is None
                time.sleep(0.5)
            time.sleep(6)
            share = idle_share(dispatcher.pid)
        finally:
            rig.sh("fleet stop", repo)
    return Figure(f"The dispatcher, idle, {HOSTS} hosts", f"{share:.2%} of a core", "under 1%", share < 0.01)


def measure(outer: Rig) -> Iterator[Figure]:
    rig = Rig(outer.programs, outer.scratch / "hosts")
    rig.scratch.mkdir()
    yield distance(rig)
    yield width(rig)
    yield idle(rig)
