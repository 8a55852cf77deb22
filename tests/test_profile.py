# SPDX-License-Identifier: BSD-3-Clause
"""The cost of exits, the profile by guest function, and the timeline."""

import json
from itertools import islice, pairwise

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapsim.build.targets import ensure
from trapsim.guest.symbols import _program_lines

SHORT = {"workload.percent": 4}


@pytest.fixture(scope="module")
def profiled(run):
    return run("hypernel", "pipe", SHORT, "--profile")


@pytest.fixture(scope="module")
def program():
    return (ensure("guest-programs")["guest-programs"] / "nothing").read_bytes()


def table(result, name):
    return pd.read_csv(result.folder / name)


def test_a_profile_changes_no_count(run, profiled):
    assert run("hypernel", "pipe", SHORT).stats.equals(profiled.stats)


def test_the_stacks_sum_to_each_contexts_cycles_and_instructions(profiled):
    sums = table(profiled, "profile.csv").groupby("context")[["cycles", "instructions"]].sum()
    assert set(sums.index) == {"user", "kernel", "monitor"}
    for context, row in sums.iterrows():
        assert row.to_dict() == profiled.total("pipe", context)[list(row.index)].to_dict()


def test_functions_are_named_in_each_context_and_under_their_callers(profiled):
    lines = (profiled.folder / "stacks/0-pipe.folded").read_text().splitlines()
    assert sum(int(line.split(" ")[1]) for line in lines) == profiled.total("pipe")["cycles"]
    for start, part in [
        ("user;", ";main;"),
        ("kernel;el0t_64_sync;", ";vfs_write;pipe_write "),
        ("monitor;", "hypersec_trap "),
    ]:
        assert any(line.startswith(start) and part in line for line in lines), part


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_program_gives_no_more_symbols_than_its_bytes_could(
    tmp_path_factory, program, data
):
    content = bytearray(program)
    for _ in range(3):
        # The file's header, and the section headers at its end.
        content[data.draw(st.integers(-2000, 63))] = data.draw(
            st.sampled_from([0, 1, 2, 8, 127, 255])
        )
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    assert len(list(islice(_program_lines(path), len(content)))) < len(content)


def test_exits_cost_the_monitors_time_and_the_hardwares_entry(profiled):
    exits, total = table(profiled, "exits.csv").set_index("reason"), profiled.total("pipe")
    assert exits.loc["system_register", "count"] == total["exits.system_register"]
    entries = total["exits"] * profiled.manifest["configuration"]["vm.exit_cycles"]
    assert exits["cycles"].sum() == profiled.total("pipe", "monitor")["cycles"] + entries


def test_the_timeline_has_every_trap_and_no_overlap(profiled):
    events = json.loads((profiled.folder / "timeline.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    total = profiled.total("pipe")
    assert sum(span["args"]["cycles"] for span in spans) == total["cycles"]
    for earlier, later in pairwise(spans):
        assert round(earlier["ts"] + earlier["dur"], 3) <= later["ts"]
    for trap in ("exits.system_register", "exceptions.system_call"):
        assert sum(event["name"] == trap for event in events) == total[trap]
