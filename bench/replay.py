"""Replays a repository's last commits as tasks, with its real checks, and tallies their grades and flags.

    python3 -m bench.replay target/release REPOSITORY --check 'pytest' [--with-tests] [--without-assertions]

Each commit is a run of one task, which ends before its review. Whatever the check needs must be installed already.
"""

import argparse
import ast
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

TEST = re.compile(r"(^|/)(tests?|__tests__)/|[._](test|spec)\.\w+$|(^|/)test_[^/]*$")
CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs)$")

# What takes an assertion out and leaves the code under test to run, by the file's extension.
SWALLOWING = "((...all) => { const any = new Proxy(() => any, { get: (_, key) => key === 'then' ? undefined : any }); return any; })"
SUPPRESSING = (
    '(lambda *a, **k: __import__("unittest.mock").mock.MagicMock(**{"__exit__.return_value": True}))'
)
STRIPPING = {
    "py": [(r"^(\s*)assert\b", r"\1_ ="), (r"\bpytest\.(raises|warns)\b|\bself\.assert\w+", SUPPRESSING)],
    "go": [(r"\bt\.(?:Error|Fatal)(f?)\(", r"t.Log\1("), (r"// Output:", "// It prints:")],
    "js": [(r"^(\s*)(?:expect|assert)(?:\.\w+)*(?=\()", rf"\1void {SWALLOWING}")],
    "rs": [(r"\bassert(?:_eq|_ne)?!\(", "let _ = (")],
}
STRIPPING["ts"] = STRIPPING["js"]


@dataclass
class Replayed:
    grade: str
    flags: list[str]
    must_be_accepted: bool
    seconds: float
    why: str


def git(repository: Path, *args: str) -> str:
    identity = ["-c", "user.name=replay", "-c", "user.email=replay@example.com"]
    return subprocess.run(
        ["git", *identity, *args],
        cwd=repository,
        check=True,
        capture_output=True,
        text=True,
        errors="replace",
    ).stdout


def changed(clone: Path, commit: str) -> tuple[list[str], list[str]]:
    """The files of code that it changes: the tests, and the others."""
    names = git(clone, "diff", "--name-only", "--diff-filter=d", f"{commit}^", commit).splitlines()
    code = [name for name in names if CODE.search(name)]
    return [name for name in code if TEST.search(name)], [name for name in code if not TEST.search(name)]


def changed_functions(clone: Path, commit: str, name: str) -> set[int]:
    """The lines of the functions that it changes in the file `name`. Git would count a decorator to the function above."""
    is_python = name.endswith(".py")
    hunks = git(clone, "diff", "-U0" if is_python else "--function-context", f"{commit}^", commit, "--", name)
    spans = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", hunks, re.MULTILINE)
    lines = {int(start) + offset for start, length in spans for offset in range(int(length or 1))}
    if not is_python:
        return lines
    functions = [
        range(min(part.lineno for part in [node, *node.decorator_list]), (node.end_lineno or 0) + 1)
        for node in ast.walk(ast.parse((clone / name).read_text()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    return {line for function in functions if not lines.isdisjoint(function) for line in function}


def strip(file: Path, only: set[int] | None) -> str:
    """Its text with no assertion on those lines, or on any."""
    lines = file.read_text().split("\n")
    for index in range(len(lines)):
        if only is None or index + 1 in only:
            for old, new in STRIPPING.get(file.suffix[1:], []):
                lines[index] = re.sub(old, new, lines[index])
    return "\n".join(lines)


def without_assertions(clone: Path, commit: str) -> str | None:
    """The commit with no assertion in any test function that it changes, if those have any."""
    git(clone, "checkout", "-qf", "--detach", commit)
    for name in changed(clone, commit)[0]:
        file = clone / name
        stripped = strip(file, changed_functions(clone, commit, name))
        if stripped != file.read_text():
            file.write_text(stripped)
        else:
            # It changes a table of cases, whose assertions are in a loop or a helper nearby.
            for other in file.parent.glob(f"*{file.suffix}"):
                if TEST.search(str(other.relative_to(clone))):
                    other.write_text(strip(other, None))
    if not git(clone, "diff", "--name-only"):
        return None
    git(clone, "commit", "-qa", "--amend", "--no-edit")
    return git(clone, "rev-parse", "HEAD").strip()


def replay(clone: Path, commit: str, settings: dict[str, object], programs: Path) -> Replayed | None:
    """`None` if the checks do not pass here before the commit, or with it."""
    git(clone, "checkout", "-qfB", "replay", f"{commit}^")
    (clone / ".legion.yaml").write_text(json.dumps(settings))
    title = git(clone, "log", "-1", "--format=%s", commit).strip()
    submit = "legion task submit T1 --summary done || legion task block T1 --reason red"
    roles = {
        "developer": {"command": f"git merge -q --ff-only {commit} && {submit}"},
        "reviewer": {"command": "legion task block T1 --reason seen"},
    }
    with tempfile.TemporaryDirectory() as home:
        plan = Path(home, "plan.yaml")
        plan.write_text(json.dumps({"roles": roles, "tasks": [{"id": "T1", "title": title}]}))
        environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"}

        def call(program: str, *args: str) -> str:
            line = [program, "--space", f"{home}/hub", *args, "--format", "json"]
            return subprocess.run(
                line, cwd=clone, env=environment, capture_output=True, text=True, check=False
            ).stdout

        start = time.monotonic()
        call("fleet", "run", str(plan), "--mux", "headless", "--again")
        seconds = time.monotonic() - start
        task = json.loads(call("legion", "task", "show", "T1") or "{}")
    for line in git(clone, "worktree", "list", "--porcelain").splitlines()[1:]:
        if line.startswith("worktree "):
            git(clone, "worktree", "remove", "--force", "--force", line.removeprefix("worktree "))
    if not task.get("commit"):
        return None
    flags = task["flags"]
    why = json.dumps(task.get("grading"))
    return Replayed(
        task.get("evidence") or "none",
        [flag["kind"] for flag in flags],
        any(flag["mustAccept"] for flag in flags),
        seconds,
        why,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that holds fleet and legion")
    parser.add_argument("repository")
    parser.add_argument("--check", required=True)
    parser.add_argument("--setup", action="append", default=[])
    parser.add_argument("--commits", type=int, default=100, help="how many whose checks pass")
    parser.add_argument(
        "--with-tests", action="store_true", help="only those that change both source and tests"
    )
    parser.add_argument(
        "--without-assertions", action="store_true", help="the same, with those tests made idle"
    )
    parser.add_argument("--no-prove", action="store_true", help="turn grading off, to see what it costs")
    args = parser.parse_args()
    settings = {"checks": [args.check], "setup": args.setup, "tests.prove": not args.no_prove}

    done: list[Replayed] = []
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        git(Path.cwd(), "clone", "--quiet", args.repository, str(clone))
        (clone / ".git/info/exclude").write_text(".legion.yaml\nnode_modules\n")
        (clone / ".git/info/attributes").write_text("*.go diff=golang\n*.rs diff=rust\n")
        for commit in git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split():
            if (args.with_tests or args.without_assertions) and not all(changed(clone, commit)):
                continue
            work = without_assertions(clone, commit) if args.without_assertions else commit
            one = replay(clone, work, settings, args.programs.resolve()) if work else None
            if one is None:
                print(f"{commit:.8} left out", flush=True)
                continue
            print(f"{commit:.8} {one.grade} {one.seconds:.1f}s [{' '.join(one.flags)}] {one.why}", flush=True)
            done.append(one)
            if len(done) == args.commits:
                break
    print(f"{len(done)} commits in {sum(one.seconds for one in done):.0f} s")
    print("grades:", dict(Counter(one.grade for one in done)))
    print("flags:", dict(Counter(flag for one in done for flag in one.flags)))
    print("with a flag that must be accepted:", sum(one.must_be_accepted for one in done))


if __name__ == "__main__":
    main()
