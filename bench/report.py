"""How the cost of `fleet report` grows with the run."""

import json
from collections.abc import Iterator

from bench.packages import PASS, SUBMIT
from bench.rig import Figure, Rig

FEW, MANY = 100, 1_000


def report(rig: Rig, tasks: int) -> str:
    """Runs that many tasks, and gives the command that reports on them."""
    repo, hub = rig.repository(f"report-{tasks}"), f"--space {rig.scratch / f'report-hub-{tasks}'}"
    roles = {
        "developer": {"command": f'touch "$LEGION_TASK" && {SUBMIT}', "count": 4},
        "reviewer": {"command": PASS, "count": 2},
    }
    plan = {
        "checks": ["true"],
        "roles": roles,
        "tasks": [{"id": f"T{n}", "title": "Trivial"} for n in range(tasks)],
    }
    (rig.scratch / "report.yaml").write_text(json.dumps(plan))
    result = json.loads(rig.sh(f"fleet {hub} run ../report.yaml --mux headless --format json", repo))
    assert len(result["landed"]) == tasks
    return f"fleet {hub} report --team {result['team']}"


def measure(rig: Rig) -> Iterator[Figure]:
    few, many = rig.medians([report(rig, FEW), report(rig, MANY)], runs=2)
    measured = f"{many:.0f} ms, {many / few:.1f}×"
    yield Figure(f"`report`, {MANY:,} landed tasks against {FEW}", measured, "15×", many / few < 15)
