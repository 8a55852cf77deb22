# SPDX-License-Identifier: BSD-3-Clause
"""A real Slurm of one node, on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from trapsim.processes import child

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=short Nodes={host} Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_idle(environment):
    asked = subprocess.run(["sinfo", "-ho%t"], env=environment, capture_output=True, check=False)
    return asked.stdout.strip() == b"idle"


@contextmanager
def login_node(tmp_path):
    """Yields what to add to the environment."""
    if not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))):
        pytest.skip("the packages slurmctld, slurmd, slurm-client and munge are not installed")
    host, ports = socket.gethostname().split(".")[0], [free_port(), free_port()]
    if not socket.gethostbyname(host).startswith("127."):
        pytest.skip("Slurm listens on this host's name, which is not on loopback")
    text = CONFIGURATION.format(host=host, ports=ports, user=getpass.getuser(), folder=tmp_path)
    (tmp_path / "slurm.conf").write_text(text)
    (tmp_path / "munge.key").write_bytes(os.urandom(64))
    (tmp_path / "munge.key").chmod(0o600)
    added = {
        "SLURM_CONF": str(tmp_path / "slurm.conf"),
        "DASK_JOBQUEUE__SLURM__SCHEDULER_OPTIONS": "{'host': '127.0.0.1'}",
        "TRAPSIM_POINTS": str(tmp_path / "points"),
        "TRAPSIM_CHECKPOINTS": str(tmp_path / "checkpoints"),
    }
    environment = os.environ | added
    files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
    munged = ["munged", "-Ff", *(f"--{key}={tmp_path}/munge.{end}" for key, end in files.items())]
    with ExitStack() as daemons:
        for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            log = daemons.enter_context((tmp_path / f"{command[0]}.log").open("wb"))
            daemons.enter_context(child(command, output=log, environment=environment))
            time.sleep(1)
        assert any(is_idle(environment) or time.sleep(1) for _ in range(30))
        yield added
