"""The run of trivial tasks beside Bernstein, which needs Python 3.12 and must be on the PATH.

It has a home of its own, loopback as its only network, and a process namespace that ends with the run.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench import run
from bench.rig import Figure, Rig

PATIENCE = 300
# Its `generic` adapter gives one worker several tasks in one prompt. That says to report each with
# `bernstein task complete`, which takes seconds to start, so this makes the same request itself.
WORKER = r"""#!/bin/sh -e
for word; do prompt=$word; done
tasks=$(printf '%s\n' "$prompt" | sed -n 's/^### Task [0-9]*: .*\(T[0-9][0-9]*\) (id=\(.*\))$/\1:\2/p' | sort -u)
for task in $tasks; do touch "${task%:*}"; git add "${task%:*}"; git commit -qm work; done
for task in $tasks; do
  curl -fsS -H "Authorization: Bearer $BERNSTEIN_AUTH_TOKEN" -H 'Content-Type: application/json' \
    -d '{"result_summary": "Done"}' "$BERNSTEIN_SERVER_URL/tasks/${task#*:}/complete"
done
"""
# It starts two workers in ten seconds and fails the tasks of any others, with no setting for that. The limit is
# there to spare a vendor, and is taken out of its way.
NO_LIMIT = """from bernstein.core.agents.spawn_rate_limiter import SpawnRateLimiter
SpawnRateLimiter.acquire = lambda *_: None
"""


def theirs(rig: Rig, program: Path, tasks: int) -> tuple[float, int]:
    """The seconds until the last task that landed was on the branch, and how many did."""
    repo = run.fresh_repository(rig)
    home = repo.parent
    (home / "bin").mkdir()
    # It looks for the first name, and runs the second.
    for name in ("generic", "generic-cli"):
        (home / "bin" / name).write_text(WORKER)
        (home / "bin" / name).chmod(0o755)
    (home / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@localhost\n")
    (home / "bin/sitecustomize.py").write_text(NO_LIMIT)
    steps = [{"title": f"T{n}", "files": [f"T{n}"]} for n in range(tasks)]
    plan = {"name": "bench", "stages": [{"name": "all", "steps": steps}]}
    (home / "plan.yaml").write_text(json.dumps(plan))
    rig.sh("git checkout -qb target", repo)
    isolate = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
    isolate += ["--map-root-user"] * (os.getuid() != 0)
    # It goes on in the background. With `--wait`, it stops its server before the last tasks are merged.
    flags = "--cli generic --model none --auto-approve"
    argv = [*isolate, "sh", "-ec", f"ip link set lo up; bernstein run ../plan.yaml {flags}; sleep {PATIENCE}"]
    env = {"HOME": str(home), "PATH": f"{home}/bin:{program.parent}:{os.environ['PATH']}", "LANG": "C.UTF-8"}
    env["PYTHONPATH"] = str(home / "bin")
    start, took, landed = time.monotonic(), 0.0, 0
    with subprocess.Popen(
        argv, env=env, cwd=repo, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as peer:
        while landed < tasks and peer.poll() is None:
            time.sleep(0.5)
            found = sum(
                name.startswith("T") for name in rig.sh("git ls-tree --name-only target", repo).split()
            )
            if found > landed:
                took, landed = time.monotonic() - start, found
        peer.kill()
    return took, landed


def measure(rig: Rig) -> Iterator[Figure]:
    program = shutil.which("bernstein")
    if program is None:
        raise RuntimeError("this suite needs `pip install bernstein==3.23.0`, with Python 3.12 or later")
    ours, (took, landed) = run.run(rig, run.FEW).wall, theirs(rig, Path(program), run.FEW)
    measured = f"{ours:.1f} s; Bernstein lands {landed} in {took:.0f} s"
    yield Figure(f"`run`, {run.FEW} trivial tasks, beside Bernstein", measured, "none", True)
