"""A run across three real `sshd` on loopback, while links are cut and servers and the dispatcher are killed at random.

One host goes for good half way. What the workers were told is then held against git and the Council's inbox.
"""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import hosts
from bench.rig import Figure, Rig

TASKS, NAMES = 200, ("north", "south", "west")
# One submission in five has its host's link cut at about the same moment.
DEVELOPER = """legion send --to council --body "$LEGION_TASK $HERE $$" && echo "$LEGION_TASK $HERE $$" >>{top}/sent
[ $(($$ % 5)) = 0 ] && [ -n "$HERE" ] && echo $HERE >>{top}/cuts
"""


@dataclass
class Server:
    """One `sshd`, with the clients that have been started for it."""

    home: Path
    process: subprocess.Popen[bytes] | None = None

    def prepare(self, rig: Rig) -> None:
        top, name = rig.scratch, self.home.name
        self.home.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        (self.home / ".profile").write_text(f"export PATH='{rig.env()['PATH']}' HERE={name}\n")
        (self.home / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {top}/key\nAuthorizedKeysFile {top}/key.pub\nPidFile none\n"
            f"StrictModes no\nUsePAM no\nPermitUserRC no\nSetEnv HOME={self.home} SHELL=/bin/sh\n"
        )
        with (top / "ssh_config").open("a") as config:
            config.write(
                f"Host {name}\nHostName 127.0.0.1\nPort {port}\nIdentityFile {top}/key\nIdentityAgent none\n"
                f"UserKnownHostsFile {top}/known_hosts\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n"
            )

    def start(self) -> None:
        argv = ["/usr/sbin/sshd", "-D", "-f", str(self.home / "sshd_config"), "-E", str(self.home / "log")]
        self.process = self.process or subprocess.Popen(argv)

    def cut(self) -> None:
        """Kills the processes that serve its connections, which are its children and theirs."""
        sessions = (
            [pid for child in children(self.process.pid) for pid in (*children(child), child)]
            if self.process
            else []
        )
        for pid in sessions:
            try:
                if Path(f"/proc/{pid}/comm").read_text().startswith("sshd"):
                    os.kill(pid, signal.SIGKILL)
            except (FileNotFoundError, ProcessLookupError):
                pass

    def kill(self) -> None:
        self.cut()
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


def children(pid: int) -> list[int]:
    try:
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    except (FileNotFoundError, ProcessLookupError):
        return []


def faults(rig: Rig, repo: Path, team: str, gone: str) -> Iterator[str]:
    events = Counter(line["event"] for line in rig.json(f"legion team log {team}"))
    for task in (f"T{n}" for n in range(TASKS)):
        commits = rig.sh(f"git log --no-merges --format=%h -- {task}", repo).split()
        if (events[f"{task} landed on main"], len(commits)) != (1, 1):
            yield f"{task} landed {events[f'{task} landed on main']} times, in {len(commits)} commits"
    arrived = Counter(letter["body"] for letter in rig.json("legion inbox --owner council --limit 0"))
    # What was still on the disk of the host that went for good is there yet.
    for body in (rig.scratch / "sent").read_text().splitlines():
        if arrived[body] > 1 or (arrived[body] == 0 and gone not in body):
            yield f"the letter `{body}` arrived {arrived[body]} times"
    yield from (
        f"charged: {event}" for event in events if "did not submit" in event or "did not review" in event
    )
    rig.json(f"legion team audit {team}")


def measure(outer: Rig) -> Iterator[Figure]:
    top, dice = outer.scratch / "host-soak", random.Random(18)
    (top / "bin").mkdir(parents=True)
    for program in ("legion", "fleet"):
        shutil.copy(outer.programs / program, top / "bin")
    # `ssh` looks for its settings in the account's home, whatever `$HOME` says.
    (top / "bin/ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {top}/ssh_config "$@"\n')
    (top / "bin/ssh").chmod(0o755)
    rig = Rig(top / "bin", top)
    rig.sh("ssh-keygen -q -t ed25519 -N '' -f key; touch cuts; [ $(id -u) != 0 ] || mkdir -p /run/sshd", top)
    repo, servers = rig.repository("repo"), {name: Server(top / name) for name in NAMES}
    (repo / ".legion.yaml").write_text("run.hostTimeout: 20s\nrun.backoff: 100ms\n")
    content = hosts.plan(
        TASKS, 7, {name: {"ssh": name, "seats": 2} for name in NAMES}, DEVELOPER.format(top=top) + hosts.WORK
    )
    content["roles"]["developer"]["hosts"] = [*NAMES, "local"]
    for server in servers.values():
        server.prepare(rig)
        server.start()
    done: Counter[str] = Counter()
    living, began = list(servers.values()), time.monotonic()
    time.sleep(1)
    dispatcher = hosts.start(rig, repo, content)
    try:
        with (top / "cuts").open() as cuts:
            while dispatcher.poll() is None:
                time.sleep(0.02)
                for name in cuts.read().split():
                    time.sleep(dice.random() * 0.1)
                    servers[name].cut()
                    done["links cut"] += 1
                roll, server = dice.random(), dice.choice(living)
                if not (top / "sent").exists():
                    continue
                if roll < 0.004 and server.process:
                    server.kill()
                    done["`sshd` killed"] += 1
                elif roll < 0.006 and dispatcher.poll() is None:
                    dispatcher.kill()
                    dispatcher.communicate()
                    dispatcher = hosts.start(
                        rig, repo, content, f"--team {rig.json('legion team list')[0]['id']}"
                    )
                    done["dispatchers killed"] += 1
                elif roll < 0.04:
                    server.start()
                if len(living) == len(NAMES) and (repo / f"T{TASKS // 2}").exists():
                    living.pop().kill()
        result = json.loads(dispatcher.communicate()[0] or repo.with_suffix(".log").read_text()[-2000:])
    finally:
        dispatcher.kill()
        for server in servers.values():
            server.kill()
    found = list(faults(rig, repo, result["team"], NAMES[-1]))
    what = ", ".join(f"{count} {fault}" for fault, count in sorted(done.items()))
    measured = f"{TASKS} tasks in {time.monotonic() - began:.0f} s: {what}, and a host gone for good"
    yield Figure("Soak across three hosts", measured, "each fault", len(done) == 3)
    yield Figure("Lost, doubled or charged", "; ".join([str(len(found)), *found[:20]]), "0", not found)
