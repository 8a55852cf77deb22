# SPDX-License-Identifier: BSD-3-Clause
"""Which values a machine assumes, and the runs at the ends of their ranges."""

import json
import shlex

import pytest
from typer.testing import CliRunner

from conftest import SMALL, options
from trapsim.cli import app, studies
from trapsim.config import files
from trapsim.config.experiment import experiment_of
from trapsim.config.machine import load_machine
from trapsim.config.sources import Assumption
from trapsim.csv_files import write_csv
from trapsim.errors import InputError
from trapsim.recording.page import pages_in
from trapsim.recording.validation import record_machines
from trapsim.results import trust
from trapsim.sweeps.grid import grid_of
from trapsim.sweeps.sensitivity import trials_of
from trapsim_analysis import hardware, sensitivity


def grid(**given):
    return grid_of(experiment_of(None, {"system": "native,kvm", "workload": "pipe"} | given))


def own_machine(folder, text):
    (folder / "mine.toml").write_text(f'base = "juno-a57"\n{text}\n')
    return str(folder / "mine.toml")


def test_assumptions_are_marked_or_taken_from_an_older_core(tmp_path):
    newer = load_machine("neoverse-n1").assumptions
    assert load_machine("zen3").assumptions["tlb.l2.policy"] == Assumption("", ("lru", "random"))
    assert newer["vm.exit_cycles"] == Assumption("juno-a57", ("35", "120"))
    assert newer["core.barrier_cycles"] == Assumption("juno-a57", ())
    assert "core.rob" not in newer
    text = "vm.exit_cycles = 9\ncore.rob=64 #assumed, 32 or 96"
    mine = load_machine(own_machine(tmp_path, text)).assumptions
    assert mine["core.rob"] == Assumption("", ("32", "96"))
    assert "vm.entry_cycles" in mine and not {"vm.exit_cycles", "core.width"} & set(mine)


@pytest.mark.parametrize("machine", files.shipped("machine"))
def test_every_range_of_a_shipped_machine_can_be_run(machine):
    trials = trials_of(grid(machine=machine))
    assert len(trials) > 20 and [t.refusal for t in trials if t.refusal] == []


def test_only_what_can_affect_a_point_is_run_and_only_on_the_first_seed():
    given = {"set": {"exception.entry_cycles": 50}, "vary": {"walk_cache.entries": "0,24"}}
    tried = {}
    for trial in trials_of(grid(seed="3,4", **given)):
        point = trial.cell.point
        assert point.seed == 3
        key = (point.system.name, point.settings["walk_cache.entries"])
        tried.setdefault(key, set()).add(trial.parameter)
    assert tried["kvm", 24] - tried["native", 24] >= {"vm.exit_cycles", "nested_tlb.entries"}
    assert tried["kvm", 24] - tried["kvm", 0] == {"walk_cache.latency"}
    assert not tried["kvm", 24] & {"exception.entry_cycles", "walk_cache.entries"}


def test_what_cannot_be_ranked_is_refused(tmp_path):
    with pytest.raises(InputError, match="no point here has one"):
        trials_of(grid(system="kvm"))
    with pytest.raises(InputError, match=r"bad range in a comment: core\.rob"):
        trials_of(grid(machine=own_machine(tmp_path, "core.rob = 64 # assumed, few to many")))


def test_a_mistyped_baseline_suggests_the_varied_parameter():
    with pytest.raises(InputError, match=r"Did you mean 'core\.rob'"):
        grid(vary={"core.rob": "64,128"}, baseline="core.rub=64")


def test_a_sweeps_command_asks_for_the_same_sweep(monkeypatch):
    given = {"system": "native,kvm", "exec": "./a 'b c'", "seed": "1,2", "checkpoint": False}
    given |= {"set": {"core.rob": 9}, "vary": {"a.b": "1,2"}, "file": ["x,y"], "sample_error": 3}
    asked, seen = experiment_of(None, given | {"sensitivity": True}), []

    def note(experiment, *_, **__):
        seen.append(experiment)
        raise InputError("seen")

    monkeypatch.setattr(studies, "run_sweep", note)
    CliRunner().invoke(app, shlex.split(asked.command)[1:])
    assert seen == [asked]


def test_recorded_errors_reach_the_manifest_of_that_machine(tmp_path, monkeypatch):
    (out := tmp_path / "validate-juno-a57").mkdir()
    pages_in(tmp_path).mkdir()
    (out / "manifest.json").write_text(json.dumps({"commit": "abc"}))
    rows = [
        ("juno-a57", "amd-seattle", item, "kvm", use, unit, 1, 1, error)
        for item, use, unit, error in (
            ("Random read of 1M, huge pages", "sets", "ns", 99),
            ("hypercall", "judges", "cycles", -30),
            ("I/O in user space", "judges", "cycles", 10),
            ("memset", "judges", "MB/s", -20),
            ("What small pages add: Random read of 1M, small pages", "difference", "ns", 5),
        )
    ]
    write_csv(out / hardware.FILE, (*hardware.NAMES, *hardware.NUMBERS), rows)
    record_machines(tmp_path, ["juno-a57"])
    assert "| amd-seattle | 3 | 20 | 30 |" in (tmp_path / "pages/validation.md").read_text()

    monkeypatch.setattr(trust, "ERRORS", tmp_path / trust.ERRORS.name)
    point = grid(machine=own_machine(tmp_path, "core.rob = 64"), set=SMALL).cells[0].point
    measured, keys = trust.of_machine(point.machine)["measured"], "kind rows too_slow worst_pct"
    assert [[own[key] for key in keys.split()] for own in measured["benchmarks"]] == [
        ["memory accesses", 1, 1, 20],  # a lower bandwidth is slower
        ["VM exits", 2, 1, 30],
    ]
    assert [own["mean_pct"] for own in (*measured["benchmarks"], *measured["differences"])] == [
        20,
        20,
        5,
    ]
    assert trust.of_point(point)["changed"] == ["core.rob"]
    assert trust.of_machine(load_machine("neoverse-n1"))["measured"] is None


@pytest.mark.long
def test_an_end_gives_the_overhead_of_a_sweep_with_that_setting(command):
    settings = options(SMALL | {"workload.footprint": "8M", "workload.loads": 20_000})
    sweep = ["sweep", "--system=native,kvm", "--workload=pointer-chase", "--no-report", *settings]
    ranks = sensitivity(command(*sweep, "--sensitivity").folder).set_index("parameter")
    stats = command(*sweep, "--set=nested_tlb.latency=15").stats
    cycles = stats.query("metric == 'cycles'").groupby("system")["value"].sum()
    alone = 100 * (cycles["kvm"] / cycles["native"] - 1)
    assert ranks["at_to"]["nested_tlb.latency"] == pytest.approx(alone, abs=0.5)
    assert ranks["shift"]["nested_tlb.latency"] > 2 > ranks["shift"]["device.latency"]
