"""The soak's checker. It reads the hub's files and git for itself, and shares no code with the programs."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

STATUSES = ("pending", "in_progress", "in_review", "passed", "complete")
# The only moves that the soak's commands may cause, and the event that must come with each.
MOVES = {
    ("pending", "in_progress"): "claimed",
    ("in_progress", "in_review"): "submitted",
    ("in_review", "passed"): "reviewed",
    ("passed", "complete"): "step",
    ("passed", "in_progress"): "step",
}
EVENTS = {"claim": "claimed", "submit": "submitted", "review": "reviewed"}
# A lost race, and a branch that was held.
REFUSALS = {"already-claimed", "wrong-status", "held"}


class Record(NamedTuple):
    """A command, and how it ended. A negative exit means that it was killed."""

    unit: str
    verb: str
    about: str
    exit: int
    code: str | None


def faults(hub: Path, repositories: Path, records: list[Record]) -> Iterator[str]:
    stored = [
        (file.relative_to(hub / "mail").parts, json.loads(file.read_text()))
        for file in hub.glob("mail/**/*.json")
    ]
    yield from (f"{record} failed" for record in records if record.exit > 0 and record.code not in REFUSALS)
    yield from mail_faults(stored, records)
    copies = Counter((parts[0], message["id"]) for parts, message in stored)
    yield from (f"{key} is stored {count} times" for key, count in copies.items() if count > 1)
    happened: Counter[tuple[str, str, str]] = Counter()
    for journal in hub.glob("teams/*/journal.jsonl"):
        lines = [json.loads(line) for line in journal.read_text().splitlines()]
        letters = (
            (to["id"], letter["id"]) for line in lines for letter in line["mail"] for to in letter["to"]
        )
        yield from (f"the letter {letter} was lost" for letter in letters if letter not in copies)
        yield from team_faults(lines, repositories, happened)
    told = Counter(
        (each.unit, EVENTS[each.verb], each.about)
        for each in records
        if each.verb in EVENTS and each.exit == 0
    )
    tried = Counter(
        (each.unit, EVENTS[each.verb], each.about)
        for each in records
        if each.verb in EVENTS and each.exit <= 0
    )
    yield from (f"{key} succeeded, and is not in the journal" for key in told - happened)
    yield from (f"{key} is in the journal, and never succeeded" for key in happened - tried)
    yield from (
        f"{path} was never finished" for path in [*hub.glob("outbox/*"), *hub.glob("index/unsettled/*")]
    )


def mail_faults(stored: list[tuple[tuple[str, ...], Any]], records: list[Record]) -> Iterator[str]:
    holders: dict[str, list[str]] = {}
    for parts, message in stored:
        holders.setdefault(message["body"], []).append(parts[0])
    for send in (record for record in records if record.verb == "send"):
        got, meant = sorted(holders.get(send.about, [])), sorted(send.about.split("/")[0].split(","))
        if got != meant and (got or send.exit == 0):
            yield f"{send} reached {got}"
    acked = {(parts[0], message["id"]) for parts, message in stored if parts[1] in ("acked", "archive")}
    acks = [record for record in records if record.verb == "ack"]
    yield from (f"{ack} did not hold" for ack in acks if ack.exit == 0 and (ack.unit, ack.about) not in acked)
    yield from (f"{key} was acked by nobody" for key in acked - {(ack.unit, ack.about) for ack in acks})


def team_faults(
    lines: list[Any], repositories: Path, happened: Counter[tuple[str, str, str]]
) -> Iterator[str]:
    status: dict[str, str] = {}
    owner: dict[str, str] = {}
    pinned: dict[str, str] = {}
    for line in lines:
        by, events = line["by"]["id"], [next(iter(event.items())) for event in line["events"]]
        for kind, event in events:
            if kind in EVENTS.values():
                happened[by, kind, event["task"]] += 1
            if kind == "added":
                status[event["id"]] = "pending"
            elif kind == "claimed" and owner.setdefault(event["task"], by) != by:
                yield f"{event['task']} has two owners"
            elif kind == "submitted":
                pinned[event["task"]] = event["submission"]["commit"]
                if owner[event["task"]] != by or [
                    proof["passed"] for proof in event["submission"]["proofs"]
                ] != [True]:
                    yield f"{by} should not have submitted {event['task']}"
            elif kind == "reviewed" and owner.get(event["task"]) == by:
                yield f"{by} reviewed its own {event['task']}"
            elif kind == "moved":
                move, status[event["task"]] = (status[event["task"]], event["to"]), event["to"]
                if event["task"] != "FINAL" and MOVES.get(move) not in dict(events):
                    yield f"{event['task']} moved {move}"
    yield from (f"{task} was left {now}" for task, now in status.items() if now != "complete")

    def git(*args: str) -> list[str]:
        repository = repositories / lines[0]["events"][0]["formed"]["mission"]
        return subprocess.check_output(["git", "-C", repository, *args], text=True).splitlines()

    merged = [
        parents.split()[1] for parents in git("log", "--first-parent", "--merges", "--format=%P", "main")
    ]
    if sorted(merged) != sorted(pinned.values()):
        yield "main does not hold each task's last submission exactly once"
    for commit in git("reflog", "--format=%H", "main"):
        if sum(name.startswith("flag") for name in git("ls-tree", "--name-only", commit)) > 1:
            yield f"main was red at {commit}"
    yield from (f"the checkout has {change}" for change in git("status", "--porcelain"))
