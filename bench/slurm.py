"""Lands a plan through a real Slurm of one node, and cancels a job while a ship is at work in it."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench import hosts
from bench.rig import Rig

TASKS = 8
CONFIG = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={top}/munge.socket
StateSaveLocation={top}/state
SlurmdSpoolDir={top}/spool
SlurmctldPidFile={top}/slurmctld.pid
SlurmdPidFile={top}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=localhost Default=YES State=UP
"""
# The first turn of T3 says which job it is in, and waits to be cancelled with it.
DEVELOPER = """if [ $LEGION_TASK = T3 ] && mkdir {top}/once; then echo $SLURM_JOB_ID $$ >{top}/victim; exec sleep 600; fi
"""


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.2)


def land(rig: Rig, slurm: str) -> None:
    top, repo = rig.scratch, rig.repository("repo")
    batch = {"batch": {"via": f"{slurm} srun -c 4 --unbuffered", "seats": 2, "count": 2}}
    content = hosts.plan(TASKS, 3, batch, DEVELOPER.format(top=top) + hosts.WORK)
    with hosts.start(rig, repo, content) as run:
        try:
            wait_until("T3", lambda: (top / "victim").exists() or run.poll() is not None)
            job, ship = (top / "victim").read_text().split()
            rig.sh(f"{slurm} scancel {job}", top)
            wait_until("its ship to end", lambda: not Path(f"/proc/{ship}").exists())
            result = json.loads(run.communicate(timeout=300)[0])
        finally:
            run.kill()
            print(repo.with_suffix(".log").read_text())
    events = [line["event"] for line in rig.json(f"legion team log {result['team']}")]
    assert len(result["landed"]) == TASKS, result
    assert any(event.startswith("T3: its ship was lost with batch-") for event in events), events
    assert not any("did not submit" in event or "did not review" in event for event in events), events
    wait_until("the jobs to end", lambda: not rig.sh(f"{slurm} squeue -h", top))
    version = rig.sh(f"{slurm} srun --version", top).strip()
    print(f"{TASKS} tasks landed through {version}; job {job} was cancelled")


def main(programs: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as daemons:
        top = Path(scratch)
        rig, slurm = Rig(programs, top), f"env SLURM_CONF={top}/slurm.conf"
        (top / "slurm.conf").write_text(CONFIG.format(top=top))
        # Nothing here uses control groups, and version 2 of them would want systemd.
        (top / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        rig.sh("chmod 755 .; mkdir state spool; umask 077; head -c 128 /dev/urandom >munge.key", top)
        files = " ".join(f"--{kind}-file={top}/munge.{kind}" for kind in ("key", "pid", "seed", "log"))
        log = daemons.enter_context((top / "daemons.log").open("w"))
        for line in (
            f"munged -F -f --socket={top}/munge.socket {files}",
            f"{slurm} slurmctld -D",
            f"{slurm} slurmd -D",
        ):
            daemon = daemons.enter_context(subprocess.Popen(line.split(), stdout=log, stderr=log))
            daemons.callback(daemon.terminate)
            wait_until("munge", (top / "munge.socket").exists)
        try:
            wait_until("the node", lambda: "idle" in rig.sh(f"{slurm} sinfo -h -o %T || true", top).split())
        except TimeoutError:
            sys.exit(f"Slurm did not start:\n{(top / 'daemons.log').read_text()[-3000:]}")
        land(rig, slurm)


main(Path(sys.argv[1]).resolve())
