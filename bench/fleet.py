"""The merge backstop, the Council's views and the dispatcher."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.rig import Figure, Rig, idle_share

BRANCHES, SHIPS, TASKS, SEATS = 16, 100, 100, 8


def check_runs(rig: Rig, culprit: int | None) -> int:
    """How often the check runs to land the branches, of which one may be red."""
    name = f"land-{culprit}"
    repo, names = rig.repository(name), [f"b{n}" for n in range(BRANCHES)]
    each = "git checkout -qb $b main && touch $b && git add $b && git commit -qm $b"
    rig.sh(f"for b in {' '.join(names)}; do {each}; done; git checkout -q main", repo)
    check = f"echo >>{repo}.runs; test ! -e b{culprit}"
    landed = json.loads(rig.sh(f"fleet land {' '.join(names)} --format json --check '{check}' || true", repo))
    assert len(landed["landed"]) == BRANCHES - (culprit is not None)
    return len(Path(f"{repo}.runs").read_text())


def missions(rig: Rig) -> Figure:
    repo, hub = rig.repository("ships", files=200), f"--space {rig.scratch / 'ships-hub'}"
    for n in range(SHIPS):
        work = f"echo >>file-{n} && git commit -qam work && touch draft-{n}"
        register = f"LEGION_UNIT=s{n} legion {hub} unit register --handle s{n}"
        rig.sh(f"git worktree add -q ../ship-{n} && cd ../ship-{n} && {work} && {register}", repo)
    # Git rereads files that are as new as its index, until a status in a later second has seen them.
    time.sleep(1)
    statuses = "sh -c 'for d in ship-*; do git -C $d status --porcelain; done'"
    rig.run(rig.argv(statuses))
    assert [ship["dirty"] for ship in rig.json(f"fleet {hub} missions")] == [1] * SHIPS
    ours, theirs = rig.medians([f"fleet {hub} missions", statuses], runs=2)
    measured = f"{ours:.0f} ms; a `git status` in each, in turn, {theirs:.0f} ms"
    return Figure(f"`missions`, {SHIPS} ships", measured, "no longer", ours <= theirs)


def board(rig: Rig) -> Figure:
    repo, hub = rig.repository("watched", files=200), f"--space {rig.scratch / 'board-hub'}"
    rig.sh(
        f"for n in $(seq {SHIPS}); do legion {hub} spawn --harness shell --command 'sleep 600'; done", repo
    )
    try:
        pid = int(
            rig.sh(
                f"tmux new-session -d -s board -x 160 -y 50 -PF '#{{pane_pid}}' 'exec fleet {hub} board'",
                repo,
            )
        )
        time.sleep(10)
        assert f"{SHIPS} ships" in rig.sh("tmux capture-pane -p -t board", repo)
        share = idle_share(pid)
    finally:
        rig.sh("tmux kill-server", repo)
    return Figure(f"`board`, idle, {SHIPS} ships in tmux", f"{share:.2%} of a core", "under 1%", share < 0.01)


def runs(rig: Rig) -> Figure:
    roles = {role: {"command": "true"} for role in ("developer", "reviewer", "tester", "inspector")}
    plan = {
        "governed": True,
        "roles": roles,
        "tasks": [{"id": f"T{n}", "title": "Trivial"} for n in range(8)],
    }
    (rig.scratch / "governed.yaml").write_text(json.dumps(plan))
    lines = []
    for count in (10, 1000):
        hub = f"--space {rig.scratch / f'runs-{count}'}"
        rig.sh(f"for n in $(seq {count}); do legion {hub} team form --plan governed.yaml; done", rig.scratch)
        assert len(rig.json(f"legion {hub} gov runs --limit 0")) == count
        lines.append(f"legion {hub} gov runs")
    few, many = rig.medians(lines)
    return Figure(
        "`gov runs`, 1,000 runs against 10", f"{many:.2f} ms, {many / few:.2f}×", "2×", many / few <= 2
    )


def dispatcher(rig: Rig) -> Iterator[Figure]:
    repo = rig.repository("run")
    gate = rig.scratch / "gate"
    develop = (
        f"until [ -e {gate} ]; do sleep 1; done; touch $LEGION_TASK; git add -A; git commit -qm work; "
        "legion task submit $LEGION_TASK --summary Done"
    )
    plan = {
        "checks": ["true"],
        "roles": {
            "developer": {"command": develop, "count": SEATS - 2},
            "reviewer": {"command": "legion task review $LEGION_TASK --verdict pass", "count": 2},
        },
        "tasks": [{"id": f"T{n}", "title": "Trivial"} for n in range(TASKS)],
    }
    (rig.scratch / "run.yaml").write_text(json.dumps(plan))
    argv = rig.argv("fleet run ../run.yaml --mux headless --format json")
    with subprocess.Popen(argv, env=rig.env(), cwd=repo, stdout=subprocess.PIPE) as process:
        time.sleep(3)
        share = idle_share(process.pid)
        gate.touch()
        start, peak = time.monotonic(), 0.0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(
                [peak, *(int(line.split()[1]) / 1e3 for line in status.splitlines() if "VmHWM" in line)]
            )
            time.sleep(0.05)
        assert len(json.loads(process.communicate()[0])["landed"]) == TASKS
    measured = f"{time.monotonic() - start:.0f} s, {peak:.0f} MB"
    yield Figure(f"`run`, {TASKS} trivial tasks on {SEATS} seats", measured, "under 50 MB", peak < 50)
    yield Figure("That dispatcher while its ships work", f"{share:.2%} of a core", "under 1%", share < 0.01)


def measure(rig: Rig) -> Iterator[Figure]:
    green = check_runs(rig, None)
    yield Figure(f"Land {BRANCHES} green branches", f"{green} check run", "5", green <= 5)
    red = [check_runs(rig, culprit) for culprit in range(BRANCHES)]
    measured = f"{statistics.median(red):.0f} check runs, {max(red)} at worst"
    # Twelve, and a second run each of the whole batch and of the culprit.
    yield Figure("The same with one culprit, in each place", measured, "14", max(red) <= 14)
    yield missions(rig)
    yield board(rig)
    yield runs(rig)
    yield from dispatcher(rig)
