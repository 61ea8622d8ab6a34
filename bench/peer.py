"""Beside hcom, the fastest peer: the same work for both, in turns, with 10,000 stored messages.

hcom's hooks are live only inside an agent that it launched. So it is made to launch this module in the
place of Claude Code, with loopback as the only network, and everything is timed from there.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import chart
from bench.hook import AFTER
from bench.rig import Figure, Rig, timed

ROOT = Path(__file__).parent.parent.resolve()
HCOM = ROOT / ".venv/bin/hcom"
SENDERS, STORED, THREAD = 16, 10_000, 100
RATE = f"{SENDERS} senders, messages a second"
FIRST = f"The first hook to meet {STORED:,} unread"
TARGETS = {
    "Hook, nothing new, our governor on": 2.5,
    "Hook, one new message": 2.5,
    "Synced send": 3,
    f"One thread of {THREAD}": 3,
    f"Hook, {STORED:,} unread": 5,
    FIRST: 1,
    "Send until a waiter exits": 2.5,
    RATE: 4,
}


@dataclass
class Tool:
    """One tool's command lines. `ada` sends, `cy` waits, and `agent` has the hooks."""

    program: str
    agent: str
    start: str
    post: str
    send: str
    wait: str
    thread: str
    inside: dict[str, str]
    outside: Callable[[str], dict[str, str]]

    def argv(self, line: str, **words: str) -> list[str]:
        return [self.program, *shlex.split(line.format(**words))]

    def sending(self, to: str, body: str, options: str = "", sender: str = "ada") -> list[str]:
        return self.argv(self.send, to=to, body=body, options=options, sender=sender)

    def sends(self, to: str, body: str) -> float:
        return timed(self.sending(to, body), self.outside("ada"))[0]

    def hook(self, payload: Path) -> tuple[float, str]:
        return timed(self.argv(self.post), self.inside, payload)

    def flood(self) -> float:
        """Messages a second. One thread is spread evenly among them, and a send that fails is made again."""
        plain = shlex.join(self.sending(self.agent, "flood", sender="flooder"))
        threaded = shlex.join(self.sending(self.agent, "flood-in-the-thread", "--thread long", "flooder"))
        send = f"if [ $((n % {STORED // THREAD})) = 0 ]; then {threaded}; else {plain}; fi"
        loop = f"for n in $(seq $1 {SENDERS} {STORED}); do until {send}; do :; done; done >/dev/null 2>&1"
        shells = [["sh", "-c", loop, "sh", str(first + 1)] for first in range(SENDERS)]
        start = time.perf_counter()
        for sender in [subprocess.Popen(shell, env=self.outside("flooder")) for shell in shells]:
            sender.wait()
        return STORED / (time.perf_counter() - start)

    def wake(self, body: str) -> float:
        with subprocess.Popen(self.argv(self.wait), env=self.outside("cy"), stdout=subprocess.PIPE) as waiter:
            # Long enough for it to be asleep.
            time.sleep(0.2)
            send = self.sending("cy", body)
            start = time.perf_counter()
            sender = os.posix_spawn(send[0], send, self.outside("ada"))
            printed, _ = waiter.communicate()
            elapsed = time.perf_counter() - start
        assert os.waitpid(sender, 0)[1] == 0 and body in printed.decode()
        return 1000 * elapsed

    def reads_thread(self) -> float:
        took, printed = timed(self.argv(self.thread), self.outside("ada"))
        assert printed.count("in-the-thread") == THREAD
        return took


def enrol(rig: Rig, *names: str) -> None:
    for name in names:
        rig.json(f"legion unit register --handle {name}", name)
        rig.run([str(HCOM), "start", "--as", name])


def set_up(rig: Rig) -> list[Tool]:
    ours = Tool(
        str(rig.programs / "legion"),
        "bo",
        "hook --harness claude",
        "hook --harness claude",
        "mail send --to {to} {options} --body {body}",
        "mail await",
        "mail thread long",
        rig.env("bo"),
        rig.env,
    )
    theirs = Tool(
        str(HCOM),
        os.environ["HCOM_INSTANCE_NAME"],
        "sessionstart",
        "post",
        "send @{to} --name {sender} {options} -- {body}",
        "listen --name cy --timeout 20",
        f"events --thread long --last {THREAD}",
        dict(os.environ),
        rig.env,
    )
    enrol(rig, "flooder", "bo")
    rig.json("legion config set governor.mode steer")
    for tool in (ours, theirs):
        assert timed(tool.argv(tool.start), tool.inside, rig.event("session-start", ""))[1]
    return [ours, theirs]


def compare(rig: Rig) -> list[list[float]]:
    """Our figure and hcom's for each of the targets, in their order."""
    tools = set_up(rig)

    def turns(rounds: int, work: Callable[[Tool, int], float]) -> list[float]:
        times = [[work(tool, n) for tool in tools] for n in range(rounds)]
        return [statistics.median(each) for each in zip(*times, strict=True)]

    def hook(tool: Tool, n: int, wanted: str | None) -> float:
        took, said = tool.hook(rig.event(AFTER, f"cd src && grep -rn 'fn step_{n}' . | head -20"))
        assert wanted is None or (wanted in said if wanted else not said), said
        return took

    def one_new(tool: Tool, n: int) -> float:
        tool.sends(tool.agent, f"news-{n}")
        return hook(tool, n, f"news-{n}")

    rate = [tool.flood() for tool in tools]
    events = rig.run([str(HCOM), "events", "--type", "message", "--last", "99999"])
    assert events.count('"text":"flood') == STORED
    first = turns(1, lambda tool, _: hook(tool, -1, "flood"))
    flooded = turns(21, lambda tool, n: hook(tool, n, None))
    unread = [message["id"] for message in rig.json("legion mail inbox --unread --limit 0", "bo")]
    assert len(unread) == STORED
    rig.run([*rig.argv("legion mail ack"), *unread], "bo")
    while tools[1].hook(rig.event(AFTER, "ls"))[1]:
        pass

    # hcom has each name look through all that came since it joined, so these join late: its best case.
    enrol(rig, "ada", "cy", "di")
    quiet, news = turns(300, lambda tool, n: hook(tool, n, "")), turns(100, one_new)
    assert rig.json("legion governor status bo")["steps"] > 400
    send = turns(100, lambda tool, _: tool.sends("di", "hello"))
    thread, wake = (
        turns(100, lambda tool, _: tool.reads_thread()),
        turns(31, lambda tool, n: tool.wake(f"wake-{n}")),
    )
    return [quiet, news, send, thread, flooded, first, wake, rate]


def measure(rig: Rig) -> Iterator[Figure]:
    home = rig.scratch / "peer"
    (home / "bin").mkdir(parents=True)
    inner = f"PYTHONPATH={ROOT} {sys.executable} -m bench.peer {rig.programs} {home} >{home}/log 2>&1"
    (home / "bin/claude").write_text(
        f'#!/bin/sh\n[ "$1" != --version ] || exec echo "2.1.358 (Claude Code)"\n{inner}\ntouch {home}/over\n'
    )
    (home / "bin/claude").chmod(0o755)
    launch = f"ip link set lo up; {HCOM} claude --headless --go -p go; until [ -e over ]; do sleep 1; done"
    isolate = ["unshare", "--net"] + ["--map-root-user"] * (os.getuid() != 0)
    env = {"HOME": str(home), "PATH": f"{home}/bin:{HCOM.parent}:{os.environ['PATH']}"}
    subprocess.run([*isolate, "sh", "-ec", launch], env=env, cwd=home, stdout=subprocess.DEVNULL, check=True)
    if not (home / "results").exists():
        raise RuntimeError((home / "log").read_text()[-2000:])

    leads = {}
    for (work, target), (ours, theirs) in zip(
        TARGETS.items(), json.loads((home / "results").read_text()), strict=True
    ):
        lead = ours / theirs if work == RATE else theirs / ours
        pair = f"{ours:.0f}; hcom {theirs:.0f}" if work == RATE else f"{ours:.2f} ms; hcom {theirs:.1f} ms"
        yield Figure(work, f"{pair}: {lead:.1f}×", f"{target}×", lead >= target)
        leads[work] = lead
    bars = {work.replace(", messages a second", ""): lead for work, lead in leads.items()}
    (rig.programs.parent / "peer.svg").write_text(chart.against("hcom", bars))


if __name__ == "__main__":
    inside = Rig(Path(sys.argv[1]), Path(sys.argv[2]))
    (inside.scratch / "results").write_text(json.dumps(compare(inside)))
