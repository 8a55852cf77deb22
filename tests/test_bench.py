# SPDX-License-Identifier: BSD-3-Clause
"""The shape of what `bench` and `doctor` print. No speed is asserted."""

import json
import os

import pytest

from conftest import SMALL, trapsim
from trapsim.commands import bench, bench_long, bench_sweeps


@pytest.mark.parametrize(
    ("machine", "isa"),
    [("juno-a57", "aarch64"), pytest.param("sandy-bridge", "x86_64", marks=pytest.mark.long)],
)
def test_bench_gives_seven_speeds_a_workload(machine, isa, monkeypatch, capsys):
    monkeypatch.setattr(bench, "WORKLOADS", {"pipe": {"workload.percent": 1}})
    monkeypatch.setattr(bench_long, "PASSES", 2)
    bench.bench("native", SMALL, repeats=1, as_json=True, machine=machine)
    (row,) = json.loads(capsys.readouterr().out)
    assert (row.pop("workload"), row.pop("isa")) == ("pipe", isa)
    assert set(row) == {"mips", "simple_mips", "peer_mips", "ceiling_mips", *bench_long.SPEEDS}
    assert all(speed > 0 for speed in row.values())


def test_untar_is_also_timed_with_the_monitor_in_sweeps_and_on_four_cores(monkeypatch, capsys):
    monkeypatch.setattr(bench, "WORKLOADS", {"untar": {"workload.percent": 2}})
    monkeypatch.setattr(bench, "_measure", lambda *_: {})
    monkeypatch.setattr(bench_sweeps, "TLB_GRID", {"tlb.l2.entries": [512]})
    bench.bench("native", SMALL, repeats=1, as_json=True)
    (row,) = json.loads(capsys.readouterr().out)
    for name in ("unmonitored_mips", "monitor_mips", "tlb_sweep_share", "bitmap_sweep_ratio"):
        assert row[name] > 0
    assert row["one_core_mips"] > 0 < row["four_cores_mips"]


def test_doctor_passes_here_and_names_what_another_host_lacks():
    assert trapsim("doctor").returncode == 0
    bare = trapsim("doctor", env={**os.environ, "PATH": ""})
    assert bare.returncode == 1
    assert "MISSING: install gcc-aarch64-linux-gnu" in bare.stdout


def test_the_first_platforms_rows_keep_their_names_and_a_setting_keeps_to_it(monkeypatch, capsys):
    monkeypatch.setattr(bench, "WORKLOADS", {"pipe": {}})
    monkeypatch.setattr(bench, "LONG", ())
    monkeypatch.setattr(bench, "_measure", lambda *_: {})
    bench.bench(None, {}, repeats=1, as_json=True)
    assert [tuple(row.values()) for row in json.loads(capsys.readouterr().out)] == [
        ("pipe", "aarch64", "native"),
        ("pipe/aarch64/kvm", "aarch64", "kvm"),
        ("pipe/x86_64/native", "x86_64", "native"),
        ("pipe/x86_64/kvm", "x86_64", "kvm"),
    ]
    bench.bench(None, {"timer.frequency": "50MHz"}, repeats=1, as_json=True)
    assert json.loads(capsys.readouterr().out) == [{"workload": "pipe", "isa": "aarch64"}]


def test_the_case_that_is_heavy_in_exits_comes_last_and_is_repeated_too(monkeypatch, capsys):
    monkeypatch.setattr(bench, "WORKLOADS", {"untar": {}})
    monkeypatch.setattr(bench, "PLATFORMS", bench.PLATFORMS[2:])
    monkeypatch.setattr(bench, "BUSY", ())
    monkeypatch.setattr(bench, "_measure", lambda point, built, repeats: {"runs": repeats})
    bench.bench(None, {}, repeats=3, as_json=True)
    *_, plain, heavy = json.loads(capsys.readouterr().out)
    assert (plain["system"], plain["runs"]) == ("kvm", 3)
    assert heavy == {"workload": "huko-untar", "isa": "x86_64", "system": "huko", "runs": 3}
