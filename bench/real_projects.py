"""Takes real packages through `fleet init` and `fleet run`. `scripts/real-projects` runs this."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.packages import NODE, PASS, PYTHON, RUST, SUBMIT, TYPESCRIPT, Package, Workshop, developer

TOP = Path(__file__).parent.parent
# The scripted model plays the script that a PLAY word names.
TASKS = [{"id": task, "title": f"PLAY-{task}"} for task in ("first", "spoil", "second")]


def changes(package: Package, repo: Path) -> dict[str, dict[str, str]]:
    """The files that each task writes."""
    return {task: package.extended(task) for task in ("first", "second")} | {"spoil": package.spoiled(repo)}


def init(shop: Workshop, repo: Path) -> Any:
    found = shop.json("fleet init", repo)
    assert found["proved"], found
    print(f"{repo.name}: proved {' && '.join(found['setup'] + found['checks'])}", flush=True)
    return found


def run(shop: Workshop, repo: Path, plan: dict[str, Any], checks: list[str]) -> None:
    """The task that breaks the code must be stopped by the checks, and the others must land."""
    (shop.root / "plan.yaml").write_text(json.dumps(plan))
    start = shop.sh("git rev-parse HEAD", repo)
    try:
        result = shop.json("fleet run ../plan.yaml --mux headless", repo, exits=3)
        assert sorted(result["landed"]) == ["first", "second"], result
        (need,) = result["needs"]
        assert "spoil" in need["question"], need
        failed = [each for each in shop.json("legion receipt list --limit 0", repo) if each["unit"]]
        assert any(each["exit"] and each["command"] in checks for each in failed), failed
        landed = shop.sh(f"git diff --name-status {start} main", repo).splitlines()
        assert [line[0] for line in landed] == ["A"] * 4, landed
        print(f"{repo.name}: first and second landed, and spoil did not", flush=True)
    finally:
        for unit in shop.json("legion who", repo):
            if unit["spawnedBy"]:
                shop.sh(f"legion unit close --keep-worktree {unit['id']}", repo)


def scripted(package: Package, shop: Workshop) -> None:
    repo = package.repository(shop)
    worker = {"command": developer(shop, changes(package, repo)), "count": 2}
    plan = {"roles": {"developer": worker, "reviewer": {"command": PASS}}, "tasks": TASKS}
    run(shop, repo, plan, init(shop, repo)["checks"])


def python(shop: Workshop) -> None:
    scripted(PYTHON, shop)
    # The trap that `init` spares a person: an editable install, copied from the primary checkout.
    repo = shop.root / PYTHON.name
    shop.sh("python3 -m venv .venv; .venv/bin/pip install --quiet -e .; git branch topic", repo)
    shop.sh("echo .venv | tee .worktreeinclude >>.gitignore", repo)
    refusal = json.loads(shop.sh("fleet land topic --format json 2>&1", repo, exits=3))
    assert refusal["code"] == "wrong-tree" and "itsdangerous.pth" in refusal["error"], refusal
    print(f"{repo.name}: a copied editable install is refused", flush=True)


def typescript(shop: Workshop) -> None:
    """The rename passes in its developer's worktree, where `dist` still has the old module."""
    scripted(TYPESCRIPT, shop)
    repo = shop.root / TYPESCRIPT.name
    rename = f"npm test && {{ git mv src/price.ts src/cost.ts; {SUBMIT}; }}"
    roles = {"developer": {"command": rename}, "reviewer": {"command": PASS}}
    plan = {"roles": roles, "tasks": [{"id": "rename", "title": "Rename price to cost"}]}
    (shop.root / "rename.yaml").write_text(json.dumps(plan))
    start = shop.sh("git rev-parse main", repo)
    result = shop.json("fleet run ../rename.yaml --mux headless", repo, exits=3)
    assert not result["landed"] and shop.sh("git rev-parse main", repo) == start, result
    logs = [Path(each["log"]).read_text() for each in shop.json("legion receipt list --limit 0", repo)]
    assert any("Cannot find module" in log and ".landing" in log for log in logs), "no landing caught it"
    print(f"{repo.name}: the rename of a module that is still imported is held", flush=True)


def rust(shop: Workshop) -> None:
    """Fetches, and then goes on in a network namespace and an empty environment."""
    RUST.repository(shop)
    homes = {f"{tool}_HOME": str(Path.home() / f".{tool.lower()}") for tool in ("CARGO", "RUSTUP")}
    kept = ("PATH", "LEGION_ROOT", "GIT_CONFIG_GLOBAL", "LANG", *homes)
    env = homes | {name: shop.env[name] for name in kept if name in shop.env} | {"HOME": str(shop.root)}
    isolate = ["unshare", "--net", *([] if os.getuid() == 0 else ["--map-root-user"])]
    loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "isolated"]
    again = [sys.executable, "-m", "bench.real_projects", "--isolated", str(shop.root)]
    subprocess.run([*isolate, *loopback, *again], env=env, cwd=TOP, check=True)


@contextmanager
def scripted_model(shop: Workshop, scripts: dict[str, list[dict[str, str]]]) -> Iterator[None]:
    """Has Claude Code's model play these scripts."""
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "there is more than loopback"
    for name, steps in scripts.items():
        (shop.root / f"{name}.json").write_text(json.dumps(steps))
    serve = [sys.executable, str(TOP / "tests/fixtures/mock_model.py"), "--port", "0", "--scripts", "."]
    with subprocess.Popen([*serve, "--log", "requests"], cwd=shop.root, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            shop.env |= {
                "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{int(server.stdout.readline())}",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }
            yield
        finally:
            server.kill()


def turn(task: str, files: dict[str, str], check: str) -> list[dict[str, str]]:
    """Claude Code's own tools write the files. It will not overwrite one that it has not read."""
    edits = [
        step for file, text in files.items() for step in ({"read": file}, {"write": file, "content": text})
    ]
    commands = [check, "git add -A", f"git commit -m {task}", f"legion task submit {task} --summary Done"]
    return [*edits, *({"shell": command} for command in commands)]


def with_claude(shop: Workshop) -> None:
    """Claude Code develops, with no more leave than `init` gave it."""
    repo = shop.root / RUST.name
    (shop.root / "bin/claude").symlink_to(TOP / ".harnesses/node_modules/.bin/claude")
    # As for somebody who has used it in this repository before.
    key = shop.env["ANTHROPIC_API_KEY"] = "made-up-key-for-the-mock-server"
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [key[-20:]]},
        "projects": {str(repo): {"hasTrustDialogAccepted": True}},
    }
    (shop.root / ".claude.json").write_text(json.dumps(answered))
    found = init(shop, repo)
    assert found["roles"]["developer"]["harness"] == "claude", found
    scripts = {task: turn(task, files, found["checks"][0]) for task, files in changes(RUST, repo).items()}
    with scripted_model(shop, scripts):
        run(
            shop,
            repo,
            {"roles": found["roles"] | {"reviewer": {"command": PASS}}, "tasks": TASKS},
            found["checks"],
        )
    assert "test result: ok" in (shop.root / "requests").read_text(), "it was not allowed to run the check"


PROJECTS = {
    "python": python,
    "node": lambda shop: scripted(NODE, shop),
    "typescript": typescript,
    "rust": rust,
}


def main(programs: Path, names: list[str]) -> None:
    if unknown := set(names) - set(PROJECTS):
        sys.exit(f"no project called {', '.join(unknown)}; there are {', '.join(PROJECTS)}")
    for name in names or PROJECTS:
        with tempfile.TemporaryDirectory(prefix="legion-") as scratch:
            PROJECTS[name](Workshop.at(Path(scratch).resolve(), programs))


if sys.argv[1] == "--isolated":
    with_claude(Workshop(Path(sys.argv[2]), dict(os.environ)))
else:
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
