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
        return {"PATH": path, "HOME": str(self.scratch), "LEGION_UNIT": unit}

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

    def medians_with_input(self, lines: list[str], stdin: Path) -> list[float]:
        """As `medians`, for commands that read a file. Debian's hyperfine cannot give them one."""
        env = self.env()

        def once(argv: list[str]) -> float:
            with stdin.open("rb") as file:
                redirect = [(os.POSIX_SPAWN_DUP2, file.fileno(), 0)]
                start = time.perf_counter()
                os.waitpid(os.posix_spawn(argv[0], argv, env, file_actions=redirect), 0)
                return 1000 * (time.perf_counter() - start)

        commands = [self.argv(line) for line in lines]
        rounds = [[once(argv) for argv in commands] for _ in range(500)]
        return [statistics.median(times) for times in zip(*rounds, strict=True)]

    def cost(self, line: str, unit: str = "", stdin: str = "") -> Cost:
        report = self.scratch / "report"
        traced = ",".join(f"?{call}" for call in SYNCS + FORKS)
        self.run(["strace", "-f", "-o", str(report), "-e", f"trace={traced}", *self.argv(line)], unit, stdin)
        entries = [entry for entry in report.read_text().splitlines() if "CLONE_THREAD" not in entry]
        calls = [entry.split(None, 1)[1].split("(")[0] for entry in entries]
        self.run(["/usr/bin/time", "-f", "%M", "-o", str(report), *self.argv(line)], unit, stdin)
        megabytes = int(report.read_text()) * 1024 / 1e6
        return Cost(sum(map(calls.count, SYNCS)), sum(map(calls.count, FORKS)), megabytes)
