"""How many bytes of ours a model reads, for one task that passes at once."""

import json
from collections.abc import Iterator

from bench.packages import Workshop
from bench.rig import PAYLOADS, Figure, Rig

MOST = 6 * 1024
OTHER_TASKS = 30
TITLE, DESCRIPTION = (
    "Refuse bursts above the limit",
    "A refused request gets 429, and says when to try again.",
)

# Stands in for Claude Code in print mode, and keeps all that its model would be given.
AGENT = """#!/bin/sh
[ "$1" = -p ] || exit 1
exec >>"{root}/read-$LEGION_ROLE-$LEGION_TASK" 2>&1
echo "$2"
primer=$(sed "s/{session}/$LEGION_UNIT/g" "{start}" | legion hook --harness claude)
echo "$primer"
case $primer in *"so read that file"*) cat "$LEGION_BRIEF" ;; esac
[ "$LEGION_ROLE" = developer ] || exec legion task review "$LEGION_TASK" --verdict pass
touch "$LEGION_TASK"; git add -A; git commit -qm work
legion task submit "$LEGION_TASK" --summary Done
"""


def measure(rig: Rig) -> Iterator[Figure]:
    shop = Workshop.at(rig.scratch / "reading", rig.programs)
    agent = shop.root / "bin/claude"
    start = PAYLOADS / "session-start.json"
    agent.write_text(
        AGENT.format(root=shop.root, start=start, session=json.loads(start.read_text())["session_id"])
    )
    agent.chmod(0o755)
    others = [
        {"id": f"T{n}", "title": f"Move the handler of route {n} into a module of its own"}
        for n in range(OTHER_TASKS)
    ]
    role = {"harness": "claude", "unattended": True}
    plan = {
        "setup": "echo installing",
        "checks": "seq 200000",
        "roles": {"developer": role, "reviewer": role},
        "tasks": [*others, {"id": "last", "title": TITLE, "description": DESCRIPTION}],
    }
    (shop.root / "plan.yaml").write_text(json.dumps(plan))
    shop.sh("git init -q -b main shop; git -C shop commit -qm start --allow-empty", shop.root)
    shop.json("fleet run ../plan.yaml --mux headless 2>/dev/null", shop.root / "shop")

    def read(name: str) -> int:
        text = (shop.root / f"read-{name}-last").read_bytes()
        assert DESCRIPTION.encode() in text, text
        return len(text) - len(TITLE) - len(DESCRIPTION)

    beside = f"beside {OTHER_TASKS} other tasks, with a check that prints 1.3 MB"
    yield Figure(
        f"What a developer reads, {beside}",
        f"{read('developer'):,} bytes",
        f"{MOST:,}",
        read("developer") <= MOST,
    )
    yield Figure("What its reviewer reads", f"{read('reviewer'):,} bytes", "none", True)
