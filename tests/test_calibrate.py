# SPDX-License-Identifier: BSD-3-Clause
"""`trapsim calibrate`. Nothing is asserted of the host's speed."""

import itertools
import json
import platform
from pathlib import Path
from random import Random

import pytest

from conftest import trapsim
from trapsim.calibration import front_end, identity, interrupts, refining
from trapsim.calibration.curves import crossing, knee
from trapsim.calibration.finding import settings_of
from trapsim.commands.calibrate import findings_of
from trapsim.config.machine import load_machine
from trapsim.simulate import simulate
from trapsim.validation import host, latencies

CAN_MEASURE = platform.machine() == "x86_64" and host.huge_pages() != "never"
ZEN3 = load_machine("zen3").settings


def recorded_on(host):
    """The nanoseconds of each case, in a virtual machine there."""
    return json.loads((Path(__file__).parent / f"recorded-on-{host}.json").read_text())


# Each recording lacks some cases, of which nothing is asserted there.
TURIN = {n: recorded_on("xeon")[n] for n in ("straddling-jumps", "long-nops")} | recorded_on(
    "turin"
)
NEWER = {n: time for n, time in TURIN.items() if not n.startswith("lines-")}
RECORDED = NEWER | recorded_on("epyc")
# What AMD and LLVM publish of that core.
PUBLISHED = {
    "core.width": 6,
    "core.rob": 256,
    "core.store_queue": 64,
    "core.ports.integer": 4,
    "core.ports.load": 3,
    "core.latency.float": 3,
    "core.eliminates_moves": True,
    "branch.first_targets": 1024,
    "cache.l1d.latency": 4,
    "cache.l2.latency": 12,
    "tlb.l1d.entries": 64,
    "tlb.l2.entries": 2048,
}


def test_a_real_cores_times_give_its_published_sizes():
    assert PUBLISHED.items() <= settings_of(findings_of(RECORDED, ZEN3, True)).items()


def test_an_intel_cores_times_give_its_published_sizes():
    """In a virtual machine on Ice Lake, whose jumps slow sooner than Zen 3's."""
    recorded = NEWER | recorded_on("xeon")
    published = {
        "core.width": 5,
        "core.decode_width": 4,
        "core.decode_bytes": 16,
        "core.rob": 352,
        "core.store_queue": 72,
        "core.ports.store": 2,
        "core.latency.float": 4,
        "branch.taken_cycles": 1,
        "branch.first_targets": 256,
        "branch.second_level_cycles": 1,
        "cache.l1d.latency": 5,
        "tlb.l1d.entries": 64,
        "tlb.l2.latency": 7,
    }
    assert published.items() <= settings_of(findings_of(recorded, ZEN3, True)).items()


def test_zen_5s_times_give_its_published_sizes_even_where_pages_coalesce():
    published = {
        "core.rob": 448,
        "core.latency.bit_count": 1,
        "core.renames_operands": True,
        "core.scheduler": 88,
        "core.ports.vector_load": 2,
        "branch.taken_pairs": True,
        "tlb.l1d.entries": 96,
        "tlb.l2.entries": 4096,
        "vm.page_size": 4096,
    }
    # Four pages to an entry, as when the frames behind a large page are contiguous.
    coalesced = {f"huge-pages-{pages}": TURIN[f"packed-{pages}"] for pages in (128, 192, 256)}
    for times in (TURIN, TURIN | coalesced):
        assert published.items() <= settings_of(findings_of(times, ZEN3, True)).items()


def test_zen_5s_times_give_the_limits_that_separate_loops_found():
    found = settings_of(findings_of(TURIN, ZEN3, True))
    assert (found["core.renamed_loads"], found["core.renamed_stores"]) == (40, 16)
    assert 64 < found["branch.indirect_history"] <= 128
    # AMD gives 56, and the sizes that are tried are 4 apart.
    assert found["core.address_scheduler"] in (52, 56)


def found_with(change):
    """On Zen 5, with some cases' cycles replaced."""
    cycles = {name: change(name) for name in TURIN}
    times = {name: each * TURIN["clock"] for name, each in cycles.items() if each is not None}
    return settings_of(findings_of(TURIN | times, ZEN3, True))


@pytest.mark.parametrize(("cycles", "entries"), [(7, 0), (14, 1)])
def test_a_flat_curve_is_perfect_renaming_only_if_it_is_fast(cycles, entries):
    found = found_with(lambda name: cycles if name.startswith("many-forwards") else None)
    assert found["core.renamed_loads"] == entries


def test_jumps_that_are_never_predicted_have_no_history():
    def mispredicted(name):
        return 20 * int(name.rpartition("-")[2]) if "-jump-" in name else None

    found = found_with(mispredicted)
    assert found["branch.indirect_history"] == found["branch.indirect_cycles"] == 0


@pytest.mark.parametrize(("loads", "entries"), [(54, 56), (86, 0), (102, 0), (182, 0)])
def test_loads_have_a_scheduler_apart_only_if_no_other_queue_explains_it(loads, entries):
    def window(name):
        kernel, _, size = name.rpartition("-")
        knees = {"address-window": loads, "load-window": 190}
        return 600 * (1 + (int(size) > knees[kernel])) if kernel in knees else None

    assert found_with(window)["core.address_scheduler"] == entries


def test_ice_lake_pairs_no_jumps_and_is_slower_than_zen_5_at_indirect_ones():
    found = settings_of(findings_of(NEWER | recorded_on("xeon"), ZEN3, True))
    assert not found["branch.taken_pairs"] and found["branch.line_a_cycle"]
    assert found["branch.indirect_cycles"] == 2
    assert found_with(lambda _: None)["branch.indirect_cycles"] == 1


def test_an_op_cache_that_holds_the_long_nops_leaves_the_decoders_rate_alone():
    assert "core.decode_bytes" not in found_with(lambda _: None)


@pytest.mark.parametrize(("indirect", "is_by_line", "rate"), [(1, False, 32), (3, True, 16)])
def test_a_simulated_front_end_is_found_again(tmp_path, indirect, is_by_line, rate):
    own = {
        "branch.indirect_cycles": indirect,
        "branch.line_a_cycle": is_by_line,
        "core.decode_bytes": rate,
    }
    # The sizes of the larger tables are not at issue, and take long to simulate.
    cases = [case for case in front_end.cases() if "scattered" not in case.name]
    point = latencies.point_of(
        "native",
        load_machine("zen3"),
        own | {"core.op_cache": 1536},
        [latencies.CLOCK_CASE, *cases],
        latencies.built("x86_64"),
    )
    times = latencies.nanoseconds_in(simulate([(point, tmp_path)])[0].output)
    found = front_end.findings_of(latencies.in_cycles(TURIN) | latencies.in_cycles(times))
    assert own.items() <= settings_of(found).items()


@pytest.mark.parametrize(("excess", "release"), [(1, 0), (8, 15)])
def test_noise_does_not_switch_the_schedulers_model(excess, release):
    simulated = {case.name: 100.0 for case in refining.guest_cases(ZEN3, True)}
    real = simulated | {"short-chains": 100.0 + excess}
    moved = settings_of(refining.refined(ZEN3, real, simulated, True))
    assert moved["core.scheduler_release_cycles"] == release


@pytest.mark.parametrize("base", ["nehalem", "skylake", "zen3", "zen5"])
@pytest.mark.parametrize("name", ["epyc", "xeon", "turin"])
def test_whatever_is_found_makes_a_machine_of_any_base(name, base):
    machine = load_machine(base)
    found = settings_of(findings_of(NEWER | recorded_on(name), machine.settings, True))
    point = latencies.point_of("kvm", machine, found, [latencies.CLOCK_CASE], None)
    assert found.items() <= point.settings.items()


def test_a_walk_whose_steps_are_free_moves_its_start():
    given = load_machine("zen5").settings
    simulated = {case.name: 100.0 for case in refining.guest_cases(given, True)}
    moved = settings_of(refining.refined(given, simulated | {"pages-6144": 94.0}, simulated, True))
    assert moved["walk.start_cycles"] == given["walk.start_cycles"] - 6


AVX2 = "sse4_2 avx f16c avx2"


@pytest.mark.parametrize(
    ("vendor", "flags", "base", "features"),
    [
        ("GenuineIntel", "sse2", "nehalem", "baseline"),
        ("GenuineIntel", "sse4_2 avx", "sandy-bridge", "sandy-bridge"),
        ("GenuineIntel", AVX2, "skylake", "skylake"),
        ("GenuineIntel", f"{AVX2} sha_ni fsrm vaes avx512_vp2intersect", "zen3", "zen5"),
        ("AuthenticAMD", f"{AVX2} sha_ni", "zen3", "zen3"),
        ("AuthenticAMD", f"{AVX2} sha_ni fsrm vaes avx512_vp2intersect", "zen5", "zen5"),
    ],
)
def test_a_host_starts_from_its_own_generation_and_its_vendors_mmu(
    monkeypatch, vendor, flags, base, features
):
    monkeypatch.setattr(host, "cpu_field", lambda n: {"vendor_id": vendor}.get(n, flags))
    monkeypatch.setattr(identity, "_caches", dict)
    found = load_machine(identity.base_machine()).settings | settings_of(identity.identity())
    assert (identity.base_machine(), found["core.features"]) == (base, features)
    assert found["tlb.tagging"] == ("vpid" if vendor == "GenuineIntel" else "asid")
    assert not found["kernel.pti"]


def test_an_interrupt_costs_its_target_one_exit_unless_it_is_posted():
    machine, folder = load_machine("zen3"), latencies.built("x86_64")
    quick, slow = (
        interrupts.in_guests(machine, {"vm.exit_cycles": cycles}, folder) for cycles in (500, 5500)
    )
    exits = {is_posted: (slow[is_posted] - quick[is_posted]) / 5000 for is_posted in quick}
    assert exits == pytest.approx({False: 1, True: 0}, abs=0.1)
    # Guests that differ from the host by a fifth still tell the two apart.
    for is_posted, error in itertools.product((False, True), (0.8, 1.2)):
        found = interrupts.findings_of(error * quick[is_posted], quick)
        assert settings_of(found) == {"vm.posted_interrupts": is_posted}


@pytest.mark.parametrize("seed", range(20))
def test_noise_that_raises_some_times_makes_no_false_knee(seed):
    draw = Random(seed)
    curve = {size: 10.0 if size <= 64 else 20.0 for size in range(8, 129, 8)}
    for size in draw.sample(range(8, 64, 8), 3):
        curve[size] *= draw.uniform(1, 3)
    assert knee(curve) == 64
    assert knee(dict.fromkeys(curve, 10.0) | {16: 30.0}) is None


def test_a_crossing_is_found_between_two_sizes():
    assert crossing({100: 0, 400: 10, 800: 11}, 5) == pytest.approx(200)


def test_each_parameter_moves_by_its_own_primitives_difference():
    given = ZEN3 | {"vm.page_size": 4096}
    simulated = {case.name: 100.0 for case in refining.guest_cases(given, True)}
    real = simulated | {"call": 160.0, "cpuid": 300.0, "random": 102.0}
    moved = settings_of(refining.refined(given, real, simulated, True))
    assert {name: value - given[name] for name, value in moved.items() if value != given[name]} == {
        "exception.system_call_cycles": 30,
        "vm.exit_cycles": 100,
        "vm.entry_cycles": 100,
        "branch.mispredict_cycles": 4,
    }


def test_a_walk_of_two_references_moves_each_step_by_half():
    given = ZEN3 | {"vm.page_size": 4096, "walk_cache.holds_huge": False}
    simulated = {case.name: 100.0 for case in refining.guest_cases(given, True)}
    real = simulated | {"huge-pages-3072": 80.0}
    moved = settings_of(refining.refined(given, real, simulated, True))
    assert moved["walk.step_cycles"] == given["walk.step_cycles"] - 10


def test_a_share_of_the_last_cache_is_half_the_span_of_the_chase_that_fits():
    times = {name: RECORDED["waiting-30"] for name in RECORDED if name.startswith("waiting")}
    for name in filter(lambda name: name.startswith("lines-"), RECORDED):
        times[name] = 16.0 if int(name.partition("-")[2]) <= 16 << 20 else RECORDED["dram"]
    assert settings_of(findings_of(RECORDED | times, ZEN3, True))["cache.l3.size"] == 8 << 20


@pytest.mark.parametrize(("name", "cause"), [("a.txt", "ends in .toml"), ("kept.toml", "--force")])
def test_a_bad_file_is_refused_at_once_and_left_alone(tmp_path, name, cause):
    (tmp_path / "kept.toml").write_text("mine")
    done = trapsim("calibrate", "--out", tmp_path / name)
    assert done.returncode == 2 and cause in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.long
@pytest.mark.skipif(not CAN_MEASURE, reason="this host is not x86-64 with huge pages")
def test_the_file_that_it_writes_boots_and_explains_each_value(tmp_path, run):
    path = tmp_path / "new folder" / "my host.toml"
    done = trapsim("calibrate", "--out", path)
    assert done.returncode == 0, done.stderr
    values = [line for line in path.read_text().splitlines() if "." in line.partition(" = ")[0]]
    assert sum(" = " in line for line in values) > 50 and all("#" in line for line in values)
    assert run("native", "null-call", {}, "--machine", path).total("null-call")["cycles"] > 0
