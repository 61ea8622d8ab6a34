"""How the cost of reading a task list grows with its length."""

import json
from collections.abc import Callable, Iterator

from bench.rig import Figure, Rig

FEW, MANY = 1_000, 10_000


def checklist(items: int) -> str:
    return "".join(f"- [ ] Mend the part that is numbered {n}\n  - [ ] Test it\n" for n in range(items))


def stories(items: int) -> str:
    listed = [{"id": f"US-{n}", "title": "Mend it", "priority": n, "passes": False} for n in range(items)]
    return json.dumps({"userStories": listed}, indent=2)


def issues(items: int) -> str:
    def issue(n: int) -> str:
        links = [{"type": "blocks", "depends_on_id": f"b-{n // 2}"}]
        return json.dumps({"id": f"b-{n}", "title": "Mend it", "status": "open", "dependencies": links})

    return "".join(issue(n) + "\n" for n in range(items))


LISTS: dict[str, Callable[[int], str]] = {"TODO.md": checklist, "prd.json": stories, "issues.jsonl": issues}


def measure(rig: Rig) -> Iterator[Figure]:
    repo = rig.repository("sources")
    (repo / ".legion.yaml").write_text("checks: ['true']\nroles: {developer: {command: 'true', count: 4}}")
    for name, make in LISTS.items():
        for items in (FEW, MANY):
            (repo / f"{items}-{name}").write_text(make(items))
        for command in ("plan", "run --mux headless --dry-run"):
            lines = [f"env -C {repo} fleet {command} {items}-{name}" for items in (FEW, MANY)]
            few, many = rig.medians(lines, runs=4)
            work = f"`{command.replace(' --mux headless', '')} {name}`, {MANY:,} items against {FEW:,}"
            yield Figure(work, f"{many:.0f} ms, {many / few:.1f}×", "12×", many / few < 12)
