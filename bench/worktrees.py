"""What fresh worktrees cost: runs of `setup`, and the time of a run on a real crate."""

import json
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from bench.packages import PASS, RUST, SUBMIT, Workshop, developer
from bench.rig import Figure, Rig

SEATS = 2
TASKS = [f"t{n}" for n in range(int(os.environ.get("BENCH_TASKS", "20")))]


def run(shop: Workshop, repo: Path, command: str, reuse: bool) -> float:
    """How many seconds it takes to land every task."""
    roles = {"developer": {"command": command, "count": SEATS}, "reviewer": {"command": PASS}}
    plan = {"roles": roles, "tasks": [{"id": task, "title": "Add a function"} for task in TASKS]}
    (shop.root / "plan.yaml").write_text(json.dumps(plan))
    shop.sh(f"legion config set worktrees.reuse {reuse}", repo)
    start = time.monotonic()
    result = shop.json("fleet run ../plan.yaml --mux headless", repo)
    assert len(result["landed"]) == len(TASKS), result
    return time.monotonic() - start


def setups(rig: Rig) -> int:
    shop = Workshop.at(rig.scratch / "setups", rig.programs)
    repo, tally = shop.root / "shop", shop.root / "tally"
    shop.sh("git init -q -b main shop; git -C shop commit -qm start --allow-empty", shop.root)
    settings = {"setup": [f"echo >>{shlex.quote(str(tally))}"], "checks": ["true"]}
    (repo / ".legion.yaml").write_text(json.dumps(settings))
    run(shop, repo, f'touch "$LEGION_TASK" && {SUBMIT}', reuse=True)
    return len(tally.read_text())


def crate(rig: Rig, reuse: bool) -> float:
    shop = Workshop.at(rig.scratch / f"crate-{reuse}", rig.programs)
    repo = RUST.repository(shop)
    # The scratch folder is inside our own package, which Cargo would take for a workspace.
    shop.sh("echo '[workspace]' >>Cargo.toml; git commit -qam 'Stand alone'", repo)
    shop.json("fleet init 2>/dev/null", repo)
    return run(shop, repo, developer(shop, {task: RUST.extended(task) for task in TASKS}), reuse)


def measure(rig: Rig) -> Iterator[Figure]:
    yield Figure(
        f"Runs of `setup`, {len(TASKS)} tasks on {SEATS} developer seats", str(setups(rig)), "none", True
    )
    warm, cold = crate(rig, reuse=True), crate(rig, reuse=False)
    measured = f"{warm:.0f} s, {warm / cold:.2f}× the {cold:.0f} s with reuse off"
    yield Figure(f"Those tasks on {RUST.name} {RUST.version}", measured, "under half", 2 * warm < cold)
