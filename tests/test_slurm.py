# SPDX-License-Identifier: BSD-3-Clause
"""`sweep --slurm`, against a real Slurm of one node on loopback."""

import os

import pytest

from conftest import SMALL, options, trapsim
from slurm import login_node

SWEEP = ["sweep", "--system=native", "--workload=stat", "--no-report", "--alone"]
SWEEP += [*options(SMALL | {"workload.percent": 2}), "--vary=tlb.l2.entries=64,128,256,512"]


@pytest.fixture
def slurm(tmp_path):
    with login_node(tmp_path) as added:
        yield os.environ | added


@pytest.mark.long
def test_a_sweep_on_slurm_gives_the_same_file_and_shares_its_checkpoint(slurm, command, tmp_path):
    result = trapsim(*SWEEP, "--slurm=2", "--out", tmp_path / "out", env=slurm, timeout=600)
    assert result.returncode == 0, result.stderr
    assert "JobId=" in (tmp_path / "slurmctld.log").read_text()
    assert len(list(tmp_path.glob("checkpoints/*.qemu"))) == 1
    here = command(*SWEEP, "--no-checkpoint")
    assert (tmp_path / "out/stats.csv").read_bytes() == (here.folder / "stats.csv").read_bytes()

    elsewhere = slurm | {"SBATCH_PARTITION": "absent"}
    refused = trapsim(*SWEEP, "--slurm=2", "--seed=2", "--out", tmp_path / "no", env=elsewhere)
    assert refused.returncode == 2 and "Slurm refuses the sweep's jobs" in refused.stderr


@pytest.mark.parametrize(
    ("more", "message"),
    [(["--slurm=0"], "from 1 to"), (["--slurm=2", "--jobs=2"], "starts its own workers")],
)
def test_a_wrong_use_is_refused(more, message):
    result = trapsim(*SWEEP, *more)
    assert result.returncode == 2 and message in result.stderr
