"""Running the release build in a clean environment, and measuring it."""

import json
import os
import shlex
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SYNCS = ("fsync", "fdatasync", "syncfs", "sync")
FORKS = ("clone", "clone3", "fork", "vfork")
PAYLOADS = Path(__file__).parent.parent / "tests/fixtures/payloads/claude"
CONVERSATION = "11111111-2222-3333-4444-555555555555"


@dataclass
class Figure:
    work: str
    measured: str
    target: str
    met: bool


@dataclass
class Cost:
    syncs: int
    subprocesses: int
    megabytes: float


@dataclass
class Rig:
    programs: Path
    scratch: Path

    def env(self, unit: str = "") -> dict[str, str]:
        path = f"{self.programs}:{os.environ['PATH']}"
        identity = {
            f"GIT_{who}_{what}": "bench" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
        }
        return {
            "PATH": path,
            "HOME": str(self.scratch),
            "TMUX_TMPDIR": str(self.scratch),
            "LEGION_UNIT": unit,
            **identity,
        }

    def argv(self, line: str) -> list[str]:
        """Spells our programs out in full, so that no search of the PATH is timed."""
        program, *args = shlex.split(line)
        return [str(self.programs / program) if program in ("legion", "fleet") else program, *args]

    def run(self, argv: list[str], unit: str = "", stdin: str = "") -> str:
        done = subprocess.run(
            argv,
            env=self.env(unit),
            cwd=self.scratch,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{shlex.join(argv)}: {done.stderr}")
        return done.stdout

    def sh(self, script: str, place: Path, unit: str = "") -> str:
        return self.run(["sh", "-ec", f"cd {shlex.quote(str(place))}; {script}"], unit)

    def repository(self, name: str, files: int = 1) -> Path:
        root = self.scratch / name
        root.mkdir()
        for n in range(files):
            (root / f"file-{n}").write_text(f"{n}\n")
        self.sh("git init -q -b main; git add -A; git commit -qm start", root)
        return root

    def json(self, line: str, unit: str = "") -> Any:
        return json.loads(self.run([*self.argv(line), "--format", "json"], unit))

    def medians(self, lines: list[str], unit: str = "", runs: int = 40) -> list[float]:
        """Each command's median, in ms. They take turns, so that a busy moment costs them all alike."""
        report = self.scratch / "hyperfine.json"
        commands = [shlex.join(self.argv(line)) for line in lines] * 10
        options = ["-N", "--warmup", "3", "--runs", str(runs), "--export-json", str(report)]
        self.run(["hyperfine", *options, *commands], unit)
        results = json.loads(report.read_text())["results"]
        turns = (results[index :: len(lines)] for index in range(len(lines)))
        return [1000 * statistics.median(t for turn in each for t in turn["times"]) for each in turns]

    def once(self, line: str, unit: str = "", stdin: Path = Path(os.devnull)) -> float:
        """One run, in ms: for what cannot be repeated, or needs input, which Debian's hyperfine cannot give."""
        return timed(self.argv(line), self.env(unit), stdin)[0]

    def event(self, recorded: str, command: str) -> Path:
        """A file that holds a recorded payload of Claude Code's, with another command in it."""
        payload = json.loads((PAYLOADS / f"{recorded}.json").read_text())
        payload |= {"session_id": CONVERSATION, "tool_input": {"command": command}, "cwd": str(self.scratch)}
        file = self.scratch / "event.json"
        file.write_text(json.dumps(payload))
        return file

    def megabytes(self, line: str, unit: str = "", stdin: str = "") -> float:
        report = self.scratch / "report"
        self.run(["/usr/bin/time", "-f", "%M", "-o", str(report), *self.argv(line)], unit, stdin)
        return int(report.read_text()) * 1024 / 1e6

    def cost(self, line: str, unit: str = "", stdin: str = "") -> Cost:
        report = self.scratch / "report"
        traced = ",".join(f"?{call}" for call in SYNCS + FORKS)
        self.run(["strace", "-f", "-o", str(report), "-e", f"trace={traced}", *self.argv(line)], unit, stdin)
        entries = [entry for entry in report.read_text().splitlines() if "CLONE_THREAD" not in entry]
        calls = [entry.split(None, 1)[1].split("(")[0] for entry in entries]
        megabytes = self.megabytes(line, unit, stdin)
        return Cost(sum(map(calls.count, SYNCS)), sum(map(calls.count, FORKS)), megabytes)


def timed(argv: list[str], env: dict[str, str], stdin: Path = Path(os.devnull)) -> tuple[float, str]:
    """How many ms a command takes, and what it prints."""
    with (
        stdin.open("rb") as source,
        open(os.memfd_create("output"), "w+") as output,
        open(os.devnull, "wb") as sink,
    ):
        files = [(os.POSIX_SPAWN_DUP2, file.fileno(), to) for to, file in enumerate((source, output, sink))]
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, env, file_actions=files), 0)
        elapsed = time.perf_counter() - start
        assert status == 0, argv
        output.seek(0)
        return 1000 * elapsed, output.read()


def idle_share(pid: int) -> float:
    """The share of one core that a process, with the children that it runs, uses over the next 20 seconds."""

    def nanoseconds() -> float:
        ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[13:15]
        own = sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        return own + 1e9 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    before = nanoseconds()
    time.sleep(20)
    return (nanoseconds() - before) / 20e9
