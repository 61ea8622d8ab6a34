"""The backlogs of `night` through one agent in a loop, ralphy and Bernstein, which must be on the PATH.

They run side by side, each with a home of its own, loopback as its only network, and a process namespace.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from bench.backlogs import AGENT, APART, CHANGELOG, Backlog, count
from bench.bernstein import NO_LIMIT, WORKER
from bench.rig import Figure, Rig

RALPHY = "ralphy-cli@4.7.2"
TOOLS = Path(__file__).parent.parent / ".tools/ralphy"
# Bernstein is given up after so many seconds in all, or since the last task landed.
PATIENCE, SILENCE = 700, 120
TARGET = "target"
# ralphy runs no check, and tells its agent to. A conflict takes as long as a task, and both sides are kept.
CLAUDE = rf"""#!/bin/sh -e
for word; do prompt=$word; done
case $prompt in
"You are resolving a git merge conflict"*)
  echo conflict >>"$HOME/notes/turns"; sleep {AGENT}
  sed -i '/^[<=>|]\{{7\}}/d' CHANGELOG.md; sh check.sh; git commit -qa --no-edit ;;
*) "$HOME/work" "$(printf '%s\n' "$prompt" | sed -n 's/^TASK: //p')"; sh check.sh ;;
esac
echo '{{"type": "result", "result": "Done"}}'
"""
TRIVIAL_WORK = 'touch "${task%:*}"; git add "${task%:*}"; git commit -qm work'

Peer = Callable[[Rig, Backlog, Path], float]


def tasks(backlog: Backlog) -> list[str]:
    return [f"T{n}" for n in range(1, backlog.tasks + 1)]


def install(repo: Path, name: str, script: str) -> None:
    (repo.parent / "bin" / name).write_text(script)
    (repo.parent / "bin" / name).chmod(0o755)


@contextmanager
def isolated(repo: Path, script: str, *programs: str) -> Iterator[subprocess.Popen[bytes]]:
    """The PATH has the system's folders and `programs`, behind the scripted agents."""
    home = repo.parent
    for name in ("git", *programs):
        if (program := shutil.which(name)) is None:
            raise RuntimeError(f"this suite needs `{name}` on the PATH")
        (home / "bin" / name).symlink_to(program)
    env = {"HOME": str(home), "PATH": f"{home}/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
    env |= {"PYTHONPATH": str(home / "bin"), "TARGET": TARGET}
    argv = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
    argv += ["--map-root-user"] * (os.getuid() != 0)
    argv += ["sh", "-ec", f"exec >../log 2>&1; ip link set lo up; {script}"]
    with subprocess.Popen(argv, env=env, cwd=repo, stdin=subprocess.DEVNULL) as peer:
        try:
            yield peer
        finally:
            peer.kill()


def to_its_end(repo: Path, script: str, *programs: str) -> float:
    start = time.monotonic()
    with isolated(repo, script, *programs) as peer:
        peer.wait()
    return time.monotonic() - start


def loop(_: Rig, backlog: Backlog, repo: Path) -> float:
    return to_its_end(repo, f"for task in {' '.join(tasks(backlog))}; do ../work $task; sh check.sh; done")


def ralphy(_: Rig, backlog: Backlog, repo: Path) -> float:
    install(repo, "claude", CLAUDE)
    (repo.parent / "bin/ralphy").symlink_to(TOOLS / "node_modules/.bin/ralphy")
    plan = {"tasks": [{"title": task, "parallel_group": 1} for task in tasks(backlog)]}
    (repo / "tasks.yaml").write_text(json.dumps(plan))
    flags = f"--parallel --max-parallel {backlog.seats} --base-branch {TARGET}"
    return to_its_end(repo, f"ralphy --yaml tasks.yaml {flags}", "node")


def bernstein(rig: Rig, backlog: Backlog, repo: Path) -> float:
    """It goes on in the background, so its time is that of the last task that landed."""
    assert TRIVIAL_WORK in WORKER
    for name in ("generic", "generic-cli"):
        install(repo, name, WORKER.replace(TRIVIAL_WORK, '"$HOME/work" "${task%:*}"; sh check.sh'))
    install(repo, "sitecustomize.py", NO_LIMIT)
    # It ignores `max_agents` in a plan.
    (repo / "bernstein.yaml").write_text(json.dumps({"goal": "bench", "max_agents": backlog.seats}))
    # By default it holds some tasks back for a pull request, and `run` has no flag for that.
    (repo / ".sdd/runtime").mkdir(parents=True)
    (repo / ".sdd/runtime/run_config.json").write_text(json.dumps({"merge_strategy": "direct"}))
    # Tasks that name the same file take turns. If they do not name it, those that conflict never land.
    shared = ["CHANGELOG.md"] * ("CHANGELOG.md" in backlog.edit)
    steps = [{"title": task, "files": [f"part{task[1:]}/code", *shared]} for task in tasks(backlog)]
    plan = {"name": "bench", "stages": [{"name": "all", "steps": steps}]}
    (repo.parent / "plan.yaml").write_text(json.dumps(plan))
    script = f"bernstein run ../plan.yaml --cli generic --model none --auto-approve; sleep {PATIENCE}"
    start, took, landed = time.monotonic(), 0.0, 0
    with isolated(repo, script, "bernstein") as peer:
        while landed < backlog.tasks and peer.poll() is None:
            time.sleep(0.5)
            found = rig.sh(f"git ls-tree --name-only {TARGET}", repo).count("part")
            now = time.monotonic() - start
            if found > landed:
                took, landed = now, found
            if now > PATIENCE or (landed and now > took + SILENCE):
                break
    return took


def run(rig: Rig, title: str, peer: Peer, backlog: Backlog, name: str) -> Figure:
    repo = backlog.repository(rig, name)
    (repo.parent / "bin").mkdir()
    (repo.parent / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@localhost\n")
    (repo.parent / "notes/turns").touch()
    # `work` commits all that it finds, which must not include the peers' own files.
    own = (".ralphy*", "tasks.yaml", ".sdd", ".claude", "CLAUDE.md", "bernstein.yaml")
    (repo / ".git/info/exclude").write_text("\n".join(own) + "\n")
    rig.sh(f"git checkout -qb {TARGET}", repo)
    seconds = peer(rig, backlog, repo)
    landed, is_green = backlog.landed(rig, repo, TARGET)
    measured = f"{seconds:.0f} s; {landed} of {backlog.tasks} landed in {count(repo, 'turns')} turns"
    return Figure(f"{title}: {backlog.name}", f"{measured}; {'green' if is_green else 'red'}", "none", True)


def measure(rig: Rig) -> Iterator[Figure]:
    if shutil.which("bernstein") is None:
        raise RuntimeError("this suite needs `pip install bernstein==3.23.0`, with Python 3.12 or later")
    npm = ["npm", "install", "--silent", "--no-audit", "--ignore-scripts", "--save-exact"]
    subprocess.run([*npm, "--prefix", TOOLS, RALPHY], check=True)
    runs: list[tuple[str, Peer, Backlog]] = [
        ("One agent in a loop", loop, APART),
        ("ralphy", ralphy, APART),
        ("ralphy", ralphy, CHANGELOG),
        ("Bernstein", bernstein, APART),
        ("Bernstein", bernstein, CHANGELOG),
    ]
    with ThreadPoolExecutor(len(runs)) as pool:
        figures = [pool.submit(run, rig, *each, f"night-peer-{n}") for n, each in enumerate(runs)]
        yield from (figure.result() for figure in figures)
