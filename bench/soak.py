"""32 processes mix mail, claims, reviews and landings, while commands are killed at random.

Each keeps its own record of what it was told. The `witness` then holds the hub to those records.
"""

import json
import multiprocessing
import random
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench import host_soak, witness
from bench.rig import Figure, Rig
from bench.witness import Record

TEAMS, TASKS, OPERATIONS = 8, 60, 100_000
ROLES = ("dev1", "dev2", "rev", "lead")
KILLED = 0.08
# A branch with a flag passes alone, and fails beside another.
CHECK = "test $(ls | grep -c ^flag) -le 1"


@dataclass
class Worker:
    rig: Rig
    team: int
    role: str
    dice: random.Random
    records: list[Record] = field(default_factory=list)
    # How long each kind of command last took, so that kills are spread over the whole of its life.
    lasted: dict[str, float] = field(default_factory=dict)

    def name(self, role: str = "") -> str:
        return f"{role or self.role}-{self.team}"

    def place(self) -> Path:
        return self.rig.scratch / (self.name() if self.role.startswith("dev") else f"repo-{self.team}")

    def do(self, line: str, about: str = "", council: bool = False) -> Any:
        """Runs a command, perhaps killing it, and returns its result if it exited 0."""
        kind, start = " ".join(line.split()[:3]) if line.startswith("legion") else "land", time.monotonic()
        argv, env = self.rig.argv(f"{line} --format json"), self.rig.env("" if council else self.name())
        with subprocess.Popen(
            argv, env=env, cwd=self.place(), stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            if self.dice.random() < KILLED:
                time.sleep(self.dice.random() * self.lasted.get(kind, 0.01))
                process.kill()
            out, err = process.communicate()
        code = json.loads(err.splitlines()[-1])["code"] if process.returncode > 0 else None
        if process.returncode >= 0:
            self.lasted[kind] = time.monotonic() - start
        self.records.append(Record(self.name(), kind.split()[-1], about, process.returncode, code))
        return json.loads(out) if process.returncode == 0 else None

    def mail(self) -> None:
        if self.dice.random() < 0.45:
            to = ",".join(
                self.name(role) for role in self.dice.sample(ROLES, self.dice.choice([1, 1, 1, 2, 3]))
            )
            body = f"{to}/{self.name()}/{len(self.records)}"
            keyed = self.dice.random() < 0.3
            send = f"legion mail send --to {to} --thread t{self.team}-{len(self.records) // 50} --body {body}"
            while self.do(send + f" --key {body}" * keyed, body) is None and keyed:
                pass
        elif self.dice.random() < 0.3:
            for message in self.do("legion mail inbox --unread --limit 6") or []:
                self.do(f"legion mail ack {message['id']}", message["id"])

    def work(self) -> bool:
        """Takes a step with the team's tasks. Returns whether any are left."""
        tasks = self.do("legion task list")
        if tasks is None:
            return True
        by = {status: [task for task in tasks if task["status"] == status] for status in witness.STATUSES}
        if self.role == "rev":
            for task in by["in_review"][:3]:
                self.do(f"legion task review {task['id']} --verdict pass", task["id"])
        elif self.role == "lead" and by["passed"]:
            final = by["passed"][0]["id"] == "FINAL"
            self.do("legion task accept FINAL" if final else "fleet land", "FINAL", council=not final)
        elif own := [task for task in by["in_progress"] if task["owner"] == self.name()]:
            task = own[0]["id"]
            files = f"{task} flag-{task}" if own[0]["loops"] == 0 and self.dice.random() < 0.1 else task
            branch = f"git checkout -qB {task}-{len(self.records)} start"
            self.rig.sh(f"{branch}; touch {files}; git add -A; git commit -qm {task}", self.place())
            self.do(f"legion task submit {task} --summary {len(self.records)}", task)
        elif self.role.startswith("dev") and by["pending"]:
            self.do(f"legion task claim {by['pending'][0]['id']}", by["pending"][0]["id"])
        return len(by["complete"]) < len(tasks)

    def run(self) -> list[Record]:
        unfinished, share = True, OPERATIONS // (TEAMS * len(ROLES))
        while len(self.records) < share or (unfinished and len(self.records) < 2 * share):
            self.mail()
            if unfinished and self.dice.random() < 0.05:
                unfinished = self.work()
        return self.records


def form(rig: Rig, team: int) -> None:
    repo = rig.repository(f"repo-{team}")
    rig.sh(f"git tag start; for d in dev1 dev2; do git worktree add -q --detach ../$d-{team}; done", repo)
    for role in ROLES:
        rig.json(f"legion unit register --handle {role}-{team}", f"{role}-{team}")
    plan = {
        "mission": f"repo-{team}",
        "checks": [CHECK],
        "tasks": [{"id": f"T{n}", "title": "Soak"} for n in range(TASKS)],
    }
    (rig.scratch / "plan.yaml").write_text(json.dumps(plan))
    members = f"--member dev1-{team}=developer --member dev2-{team}=developer --member rev-{team}=reviewer"
    rig.sh(f"legion team form --plan ../plan.yaml {members}", repo, f"lead-{team}")


def measure(outer: Rig) -> Iterator[Figure]:
    rig = Rig(outer.programs, outer.scratch / "soak")
    rig.scratch.mkdir()
    for team in range(TEAMS):
        form(rig, team)
    workers = [
        Worker(rig, team, role, random.Random(f"{team}{role}")) for team in range(TEAMS) for role in ROLES
    ]
    start = time.monotonic()
    with multiprocessing.Pool(len(workers)) as pool:
        records = [record for each in pool.map(Worker.run, workers, 1) for record in each]
    killed, seconds = sum(record.exit < 0 for record in records), time.monotonic() - start
    # Any command finishes what was interrupted, and nothing else of ours is asked.
    rig.json("legion unit who")
    faults = list(witness.faults(rig.scratch / ".local/state/legion", rig.scratch, records))
    measured = (
        f"{len(records):,} commands in {seconds:.0f} s, {killed:,} of them killed, {TEAMS * TASKS} tasks"
    )
    yield Figure(
        f"Soak of {len(workers)} processes", measured, f"{OPERATIONS:,} commands", len(records) >= OPERATIONS
    )
    yield Figure("Lost, doubled or illegal", "; ".join([str(len(faults)), *faults[:20]]), "0", not faults)
    yield from host_soak.measure(outer)
