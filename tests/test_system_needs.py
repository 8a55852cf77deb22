# SPDX-License-Identifier: BSD-3-Clause
"""Settings that a system cannot run with, or that would change nothing, are named before a boot."""

import pytest

from trapsim.config.advice import warn_of_idle_settings
from trapsim.config.point import resolve
from trapsim.config.workload import load_workload
from trapsim.errors import InputError


def secpod(settings, machine=None, workload="pipe"):
    return resolve("secpod", load_workload(workload), machine, settings)


def test_the_secure_space_must_fit_what_is_touched_and_the_memory():
    assert secpod({"memory.touched": "112M"})
    with pytest.raises(InputError, match=r"Raise secpod\.megabytes"):
        secpod({"memory.touched": "113M"})
    with pytest.raises(InputError, match="at most half of memory"):
        secpod({"secpod.megabytes": 256, "memory.size": "256M"})


@pytest.mark.parametrize(
    ("settings", "machine", "workload", "warning"),
    [
        ({}, "sandy-bridge", "pipe", ""),
        ({}, "zen3", "pipe", "each gate crossing exits"),
        ({"disk.latency": "1ms"}, None, "pipe", "the disk.* settings change nothing"),
        ({"disk.latency": "1ms"}, None, "sysbench-fileio", ""),
        ({"link.latency": "1ms"}, None, "sysbench-fileio", "the link.* settings change nothing"),
    ],
)
def test_warnings(capsys, settings, machine, workload, warning):
    warn_of_idle_settings([secpod(settings, machine, workload)], settings)
    printed = " ".join(capsys.readouterr().err.split())
    assert warning in printed
    assert bool(warning) == bool(printed)
