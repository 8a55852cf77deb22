# SPDX-License-Identifier: BSD-3-Clause
"""Fast-forwarding, --count user and --sample, against runs that time everything."""

import pandas as pd
import pytest

import trapsim_analysis
from conftest import SMALL, options, trapsim
from trapsim.commands.progress import progress_line
from trapsim.config import host_memory
from trapsim.config.point import Window, resolve
from trapsim.config.workload import load_workload
from trapsim.errors import InputError

MAPS = SMALL | {"memory.size": "256M", "workload.percent": 80}
# Linux's random addresses follow its clock, and change what a program does.
FIXED_ADDRESSES = "echo 0 > /proc/sys/kernel/randomize_va_space"


@pytest.fixture(scope="module")
def pair(run, tmp_path_factory):
    """Under SecPod, so that there are all four contexts."""
    workload = tmp_path_factory.mktemp("sampled") / "mmap.toml"
    workload.write_text(f'base = "mmap"\nsetup = ["{FIXED_ADDRESSES}"]')
    loose = "--sample-error=10"
    return run("secpod", workload, MAPS), run("secpod", workload, MAPS, loose, "--check")


def intervals(result):
    rows = pd.read_csv(result.folder / "sampling.csv").query("region == 'mmap'")
    return rows.query("context == 'all'").set_index("metric")


def test_the_whole_runs_counts_lie_within_the_intervals(pair):
    whole, rows = pair[0].total("mmap"), intervals(pair[1])
    assert rows["measured_share"].max() < 0.7
    for metric in ("cycles", "walks", "tlb.l2.misses", "cache.l1d.misses", "loads"):
        assert rows["low"][metric] <= whole[metric] <= rows["high"][metric], metric
    assert rows["high"]["cycles"] <= 1.1 * rows["estimate"]["cycles"]
    assert rows["estimate"].to_dict().items() <= pair[1].total("mmap").to_dict().items()


def test_events_and_each_contexts_instructions_are_counted_and_not_estimated(pair):
    whole, sampled = (result.total("mmap") for result in pair)
    assert sampled["exceptions.system_call"] == whole["exceptions.system_call"]
    # A tick more or fewer may fall within the region.
    for metric in ("exceptions.page_fault", "secpod.crossings", "instructions"):
        assert sampled[metric] == pytest.approx(whole[metric], rel=0.002), metric
    for context in ("user", "monitor"):
        whole, sampled = (r.total("mmap", context)["instructions"] for r in pair)
        assert sampled == pytest.approx(whole, rel=0.002), context
    exact = intervals(pair[1]).loc[["instructions", "exits", "exceptions.page_fault"]]
    assert (exact["low"] == exact["high"]).all()


def test_the_estimated_stack_sums_and_the_guests_clock_follows_it(pair):
    total = pair[1].total("mmap")
    assert total.filter(regex=r"^cycles\.").sum() == total["cycles"]
    whole, sampled = (float(result.output.split()[1]) for result in pair)
    assert sampled == pytest.approx(whole, rel=0.05)


def test_the_report_has_the_intervals(pair):
    assert trapsim("report", pair[1].folder).returncode == 0
    table = pd.read_csv(pair[1].folder / "tables/sampling.csv").set_index("metric")
    assert table["high"]["cycles"] == intervals(pair[1])["high"]["cycles"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("workload", "settings", "machine"),
    [("sjeng", {"workload.depth": 8}, "nehalem"), ("perl", {"workload.percent": 300}, "zen3")],
)
def test_the_predictor_is_neither_cold_nor_flattered(run, workload, settings, machine):
    words = ("native", workload, settings, f"--machine={machine}")
    whole, sampled = (run(*words, *more).total(workload) for more in ((), ["--sample"]))
    for metric, error in (("cycles", 0.02), ("branch.mispredictions", 0.05)):
        assert sampled[metric] == pytest.approx(whole[metric], rel=error), metric


def test_a_short_region_is_timed_throughout(run):
    short = SMALL | {"workload.percent": 5}
    whole, sampled = (run("native", "mmap", short, *more) for more in ((), ["--sample"]))
    # The stack shares out overlapping waits a window at a time.
    counts = [
        result.total("mmap").filter(regex=r"^(?!cycles\.|walk\.dram)")
        for result in (whole, sampled)
    ]
    assert counts[0].equals(counts[1])
    assert (intervals(sampled)["measured_share"] == 1).all()


@pytest.mark.parametrize("machine", ["juno-a57", "zen3"])
def test_fast_forwarding_counts_the_instructions_that_the_model_would(run, tmp_path, machine):
    """Faults cut blocks short, and x86-64's strings begin theirs again."""
    workload = tmp_path / "faults.toml"
    workload.write_text(
        f'setup = ["{FIXED_ADDRESSES}; seq 5000 > numbers"]\n'
        'commands = ["sort -r numbers > sorted; cat /bin/busybox > copy"]'
    )

    def user_instructions(*more):
        result = run("native", workload, SMALL, f"--machine={machine}", *more)
        return int(result.total("main", "user")["instructions"])

    whole = user_instructions()
    rest = user_instructions("--count=user", f"--skip={whole - 1000}")
    assert 1000 - 100 < rest <= 1000  # a phase ends with a block


def test_a_window_of_user_instructions_gives_an_overhead(command):
    settings = options(SMALL | {"workload.percent": 10})
    window = ["--count=user", "--skip=20000", "--measure=20000", "--no-report"]
    result = command(
        "sweep", "--system=native,hypernel", "--workload=fork-exit", *settings, *window
    )
    stats = trapsim_analysis.load(result.folder)
    user = stats.query("metric == 'instructions' and context == 'user'")["value"]
    assert user.between(20000 - 100, 20000 + 100).all()
    (overhead,) = trapsim_analysis.overhead(stats)["value"]
    assert overhead > 10


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--sample", "--profile"], "--profile needs every instruction timed"),
        (["--sample", "--set=hypernel.granularity=word"], "the bus monitor needs every"),
        (["--sample-error=0"], "a percentage from 0.1 to 50"),
        (["--sample-error=nan"], "a percentage from 0.1 to 50"),
        (["--count=user"], "--count is for --skip"),
        (["--count=kernel", "--skip=1"], "all"),
        (["--set=memory.size=65G"], "64G"),
    ],
)
def test_what_cannot_be_honoured_is_refused(words, message):
    result = trapsim("run", "--system=hypernel", "--workload=stat", *words)
    assert result.returncode == 2 and message in result.stderr


def test_a_guest_that_the_host_could_not_boot_is_refused(monkeypatch):
    monkeypatch.setattr(host_memory, "host_bytes", lambda: 1 << 30)
    resolve("native", load_workload("stat"), None, {"memory.size": "32G"})
    with pytest.raises(InputError, match=r"takes 1,408 MiB .* this host has 1,024"):
        resolve("kvm", load_workload("stat"), None, {"memory.size": "32G"})


def test_progress_gives_the_time_left_only_where_the_end_is_known():
    def line(window):
        return progress_line(resolve("native", load_workload("stat"), window=window), 10**9, 2e8)

    assert line(Window()) == "1,000 million instructions, 200 million a second"
    assert line(Window(skip=2 * 10**10, measure=10**9)).endswith(", about 0:01:40 left")
