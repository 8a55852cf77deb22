# SPDX-License-Identifier: BSD-3-Clause
"""`trapsim validate`. Nothing is asserted of the host's speed."""

import platform

import pandas as pd
import pytest

from conftest import trapsim
from trapsim.config.machine import load_machine
from trapsim.errors import TrapsimError
from trapsim.simulate import simulate
from trapsim.validation import host, latencies, programs, public
from trapsim.validation.comparison import Comparison, over_seeds
from trapsim.validation.latencies import Case
from trapsim.validation.measuring import totals_of
from trapsim_analysis.hardware import KINDS, MEMORY, read_rows, summary_of, tables_of

MACHINE = """
base = "sandy-bridge"
cache.l2.latency = 17
cache.l3.size = "2M"
tlb.l2.latency = 10
branch.mispredict_cycles = 25
"""
CAN_COMPARE = platform.machine() == "x86_64" and host.huge_pages() != "never"


@pytest.fixture(scope="module")
def result(command, tmp_path_factory):
    path = tmp_path_factory.mktemp("my machines é") / "own.toml"
    path.write_text(MACHINE + 'vm.page_size = "2M"\n')
    return command(
        "validate", f"--machine={path}", *["--host", "--programs=DD", "--seed=2,5"] * CAN_COMPARE
    )


@pytest.fixture(scope="module")
def rows(result):
    assert trapsim("report", result.folder).returncode == 0
    return pd.read_csv(result.folder / "validation.csv", index_col="benchmark")


def test_the_guests_clock_finds_the_files_latencies(rows):
    wanted = {"L1 cache hit": 4, "L2 cache hit": 17, "L3 cache hit": 29, "DRAM": 165}
    wanted |= {"L2 TLB hit, beyond an L1 hit": 10, "Misprediction": 26, "CPUID": 96}
    wanted |= {"Exit and entry, hardware alone": 850, "References of an uncached nested walk": 24}
    for column, error in (("documented", 0), ("simulated", 0.04)):
        assert dict(rows[column][list(wanted)]) == pytest.approx(wanted, rel=error)
    assert rows["error_pct"].abs().max() < 5


@pytest.mark.skipif(not CAN_COMPARE, reason="this host is not x86-64 with huge pages")
def test_the_host_runs_the_same_program(rows):
    row = rows.loc["Sorting 8,192 numbers"]
    assert row["host_error_pct"] == pytest.approx(
        100 * (row["like_host"] / row["host"] - 1), abs=0.01
    )
    assert pd.isna(rows.loc["System call, hardware alone", "host"])


@pytest.mark.skipif(not CAN_COMPARE, reason="this host is not x86-64 with huge pages")
def test_a_real_program_is_timed_on_both_sides_and_plotted(result):
    rows = pd.read_csv(result.folder / "hardware.csv")
    (row,) = rows[rows["platform"] == "this host"].itertuples()
    assert (row.item, row.use) == ("dd (system calls)", "judges")
    calls = result.total("dd")["exceptions.system_call"]
    assert calls > 20_000 and 150 < row.simulated * 1e6 / calls < 600 and row.real > 0
    assert 0 < row.margin_pct < 100
    assert (result.folder / "errors-own-this-host.png").exists()


def test_a_row_is_its_seeds_mean_with_students_interval():
    row = Comparison("m", "p", "an item", "kvm", "judges", "ns", 50, 0)
    each = [(seed, row._replace(simulated=time)) for seed, time in enumerate((58, 60, 62))]
    both, alone = over_seeds([*each, (0, row._replace(item="another"))]).itertuples()
    # Student's t for two degrees of freedom is 4.303, and the standard error is 2 / sqrt(3).
    assert (both.simulated, both.error_pct) == pytest.approx((60, 20))
    assert both.margin_pct == pytest.approx(100 * 4.303 * 2 / 3**0.5 / 50, rel=1e-3)
    assert pd.isna(alone.margin_pct) and over_seeds([]).empty


def test_a_table_with_no_margins_opens(tmp_path):
    heading = "machine,platform,item,system,use,unit,real,simulated,error_pct"
    (tmp_path / "hardware.csv").write_text(f"{heading}\nm,p,i,kvm,judges,ns,2,3,50\n")
    shown, _ = tables_of(read_rows(tmp_path))
    assert list(shown.rows()) == [["i", "kvm", "validation", "ns", "2", "3", "50"]]


def test_there_are_twelve_programs_or_more_of_five_kinds_whose_inputs_repeat():
    assert len(programs.PROGRAMS) >= 12 and len({p.stresses for p in programs.PROGRAMS}) == 5
    for program in programs.PROGRAMS:
        assert program.make_input(50) == program.make_input(50) != program.make_input(60)


def test_every_public_measurement_has_a_source_and_a_run():
    for each in public.platforms():
        assert each.sources and any(row.use == "judges" for row in each.rows)
        assert all(sum(map(bool, (r.case, r.lmbench, r.operation))) == 1 for r in each.rows)
        assert list(public.points_of(each, load_machine(each.machine), {}, None))


def test_lmbenchs_times_are_the_last_that_each_program_prints():
    output = "= a 1\nSelect on 100 fd's: 0.9 microseconds\n= b\n\n\"size=0k ovr=0.3\n2 0.75\n"
    assert public.lmbench_times(output) == {"a 1": 0.9, "b": 0.75}
    with pytest.raises(TrapsimError, match="c printed no time: usage"):
        public.lmbench_times("= c\nusage\n")


def timed(folder, machine, system, settings, *cases):
    """In cycles."""
    machine, cases = load_machine(machine), [latencies.CLOCK_CASE, *cases]
    point = latencies.point_of(system, machine, settings, cases, latencies.built(machine.isa))
    (run,) = simulate([(point, folder)], timeout=900)
    return latencies.in_cycles(latencies.nanoseconds_in(run.output)), run


@pytest.mark.parametrize(
    ("machine", "cores"),
    [("sandy-bridge", 2), ("juno-a57", 2), pytest.param("neoverse-n1", 4, marks=pytest.mark.long)],
)
def test_a_bare_ipi_crosses_once_and_linux_handles_none(machine, cores, tmp_path):
    cases = Case("running", "bare-ipis", 2, 100), Case("halted", "bare-ipis", 1, 100)
    cases += (Case("linux", "ipis", 2, 100),)
    # Were its EOI to exit, the target would find the next IPI waiting, and never halt.
    posted = {"vm.posted_interrupts": True} if "bridge" in machine else {}
    settings = {"cpu.count": cores} | posted
    (near, run), (far, _) = (
        timed(tmp_path / str(n), machine, "kvm", settings | {"cpu.ipi_cycles": n}, *cases)
        for n in (2000, 5000)
    )
    assert far["running"] - near["running"] == pytest.approx(3000, rel=0.05)
    assert near["running"] < near["linux"]
    for region, halts in (("running", False), ("halted", True)):
        total = totals_of(run, region)
        assert (total["exits.halt"] > total["operations"] / 2) == halts


def test_brief_reads_are_slow_only_in_a_window_that_was_not_read_lately(tmp_path):
    """Of 16M, the fork reads three windows in small pages, but one of them twice in huge pages."""
    cases = (Case(kind, f"{kind}-brief-reads", 16 << 20, 1_000_000) for kind in ("small", "huge"))
    times, run = timed(tmp_path, "zen5", "native", {}, *cases)
    hit = run.point.number("cache.l3.latency")
    miss = run.point.number("dram.latency") * run.point.number("core.frequency") / 1e9
    assert times["huge"] == pytest.approx(hit, rel=0.1)
    # Earlier sizes have read half of the best window: 131,072 of the reads are first touches.
    assert times["small"] - times["huge"] == pytest.approx(0.131 * (miss - hit), rel=0.35)


@pytest.mark.parametrize(
    "machine", ["nehalem", "sandy-bridge", "juno-a57", "zen3", "skylake", "zen5"]
)
@pytest.mark.long
def test_chases_in_small_pages_agree_with_the_real_machine(command, machine):
    folder = command("validate", f"--machine={machine}").folder
    rows = pd.read_csv(folder / "hardware.csv")
    chases = rows[rows["item"].str.startswith("Random")]
    assert summary_of(chases)["mean error, %"].max() < 10
    own = pd.read_csv(folder / "validation.csv")
    assert own["error_pct"].abs().max() < 5
    assert "Against hardware" in (folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--host"], "needs --machine"),
        (["--host", "--machine=juno-a57"], "juno-a57 is aarch64"),
        (["--programs=gzip"], "Give --host"),
        (["--seed=1,01"], "1 twice"),
        (["--host", "--machine=zen3", "--programs=gzp"], "Did you mean 'gzip'"),
        (["--machine=zen3,ZEN3"], "same name"),
        (["--machine=zen3", "--set=cache.l3.size=3000000"], "cache.l3"),
    ],
)
def test_bad_input_is_refused(words, cause, tmp_path):
    done = trapsim("validate", *words, "--out", tmp_path / "out")
    assert done.returncode == 2 and cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_only_loops_over_memory_count_as_memory_accesses():
    rows = [row for each in public.platforms() for row in each.rows if row.use == "judges"]
    for row in rows:
        is_memory = "random" in row.item.lower() or row.item in ("memset", "memcpy")
        assert (row.kind == MEMORY) == is_memory, row.item
    assert {row.kind for row in rows} == set(KINDS)
