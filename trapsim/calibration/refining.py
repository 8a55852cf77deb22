# SPDX-License-Identifier: BSD-3-Clause
"""Primitives that hold more than their own parameter: a trap has its kernel's code, and a miss
its walk. The same cases run in a guest, and each parameter moves by the difference."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trapsim.calibration import memory
from trapsim.calibration.curves import crossing, curve, floor_of
from trapsim.calibration.finding import Finding, Findings, within_limits
from trapsim.config.values import KIB, Value
from trapsim.validation.latencies import LINE_BYTES, Case, Times

# By table: the kernel that fills it, its periods, and what it then has learnt.
TABLES = {
    "branch.counters": ("pattern", range(8, 17), "a branch learns {} random outcomes"),
    "branch.indirect_targets": ("dispatch", range(5, 15), "a jump learns {} random targets"),
}
# The returns that our kernel makes in a deep call, beyond those of a null one.
DEEP_RETURNS = 18
# A load that waits takes about this much longer: four multiplies, an add and its wake-up.
OVERLAP_PERIOD, WAIT_CYCLES = 128, 17
CHAIN_ADDS = 64
CASES = (
    Case("short-chains", "short-chains", CHAIN_ADDS, 2000),
    Case("random", "random-branches", 1, 64_000),
    Case("steady", "steady-branches", 1, 64_000),
    Case("overlaps", "overlaps", OVERLAP_PERIOD, 32_768),
    Case("no-overlaps", "overlaps", 2**20, 32_768),
    Case("call", "system-calls", 1, 1000),
    Case("deep-call", "deep-calls", 1, 1000),
    Case("fault", "faults", 1, 1000),
    Case("marks", "marks", 2048, 1),
    Case("iret", "irets", 1, 400),
    Case("cpuid", "cpuid", 1, 200),
)
PATTERNS = tuple(
    Case(f"{kernel}-{2**power}", kernel, 2**power, max(2**power, 32_768))
    for kernel, powers, _ in TABLES.values()
    for power in powers
)


class Knob(NamedTuple):
    """A sum of the cycles of cases, and by how much one step of each parameter raises it."""

    what: str
    terms: Mapping[str, float]
    slopes: Mapping[str, float]
    # Where 0 chooses another model, noise must not. A value below this is 0.
    least: int = 0


def _walk(given: Mapping[str, Value], is_virtual: bool) -> tuple[Case, Case]:
    """Where the nested pages are small, a large page of the guest keeps its frames together."""
    pages = min(3 * int(given["tlb.l2.entries"]) // 2, memory.L2_PAGES[-1])
    pages = min(each for each in memory.L2_PAGES if each >= pages)
    kernel = "huge-pages" if is_virtual and given["vm.page_size"] == 4 * KIB else "pages"
    walk = Case(f"{kernel}-{pages}", kernel, pages, memory.LOADS)
    return walk, Case(f"packed-{pages}", "packed-lines", pages * LINE_BYTES, memory.LOADS)


def _chases(given: Mapping[str, Value]) -> list[Case]:
    return [case for case in memory.cases(given) if case.kernel == "lines"][2:]


def guest_cases(given: Mapping[str, Value], is_virtual: bool) -> list[Case]:
    l3, *_, dram = _chases(given)
    return [*CASES, *_walk(given, is_virtual), l3, dram]


def _knobs(given: Mapping[str, Value], is_virtual: bool) -> Iterator[Knob]:
    with_kernel = "with what this host's kernel adds to ours"
    yield Knob("a misprediction", {"random": 2, "steady": -2}, {"branch.mispredict_cycles": 1})
    overlap = {"overlaps": OVERLAP_PERIOD, "no-overlaps": -OVERLAP_PERIOD}
    yield Knob("overlapping a late store", overlap, {"core.disambiguation_loads": WAIT_CYCLES})
    # By Little's law. A slower dispatch also shortens each wait.
    slope = CHAIN_ADDS / (int(given["core.scheduler"]) + CHAIN_ADDS / 2)
    chains = f"a chain of {CHAIN_ADDS} adds, among others,"
    yield Knob(chains, {"short-chains": 1}, {"core.scheduler_release_cycles": slope}, least=4)
    yield Knob(f"a null call, {with_kernel},", {"call": 1}, {"exception.system_call_cycles": 2})
    yield Knob("IRET", {"iret": 1}, {"exception.return_cycles": 1})
    yield Knob(
        f"a new page, {with_kernel},", {"fault": 1, "iret": -1}, {"exception.fault_cycles": 1}
    )
    yield Knob("setting an accessed bit", {"marks": 1}, {"walk.update_cycles": 1})
    if is_virtual:
        halves = {"vm.exit_cycles": 2, "vm.entry_cycles": 2}
        yield Knob("an exit, with its hypervisor's work,", {"cpuid": 1}, halves)
    else:
        yield Knob("CPUID", {"cpuid": 1}, {"core.serialise_cycles": 1})
    walk, packed = _walk(given, is_virtual)
    # Each frame's nested entry is read too, if it is cached in small pieces.
    is_split = given["vm.page_size"] == 4 * KIB or given["nested_tlb.page_sizes"] == "4K"
    is_spared = walk.kernel == "huge-pages" and given["walk_cache.holds_huge"]
    steps = 2 if is_virtual and is_split and not is_spared else 1
    slopes = {"walk.start_cycles": 1} if given["walk.start_cycles"] else {"walk.step_cycles": steps}
    yield Knob("a walk", {walk.name: 1, packed.name: -1}, slopes)
    l3, *_, dram = _chases(given)
    if int(given["cache.l3.size"]) >= l3.size:
        yield Knob("a chase, with its TLB misses,", {l3.name: 1}, {"cache.l3.latency": 1})
    a_nanosecond = int(given["core.frequency"]) / 1e9
    yield Knob("a chase, with its walks,", {dram.name: 1}, {"dram.latency": a_nanosecond})


def refined(
    given: Mapping[str, Value], real: Times, simulated: Times, is_virtual: bool
) -> Findings:
    findings = {}
    for what, terms, slopes, least in _knobs(given, is_virtual):
        wanted, got = (sum(of[case] * f for case, f in terms.items()) for of in (real, simulated))
        for name, slope in slopes.items():
            number = within_limits(name, int(given[name]) + (wanted - got) / slope)
            number = number if number >= least else 0
            findings[name] = Finding(number, f"{what} takes {wanted:.0f}")
    return findings


def kernel_returns(given: Mapping[str, Value], real: Times, simulated: Times) -> Findings:
    """It moves the traps, so it is settled before them."""
    name = "branch.kernel_return_cycles"
    wanted, got = (of["deep-call"] - of["call"] for of in (real, simulated))
    number = within_limits(name, int(given[name]) + (wanted - got) / DEEP_RETURNS)
    return {name: Finding(number, f"a call that goes deep into the kernel takes {wanted:.0f} more")}


def _longest_learnt(cycles: Times, kernel: str) -> float:
    """The period at which half of what can be lost is lost."""
    times = floor_of(curve(cycles, kernel))
    return crossing(times, (min(times.values()) + max(times.values())) / 2)


def table_sizes(given: Mapping[str, Value], real: Times, simulated: Times) -> Findings:
    findings = {}
    for name, (kernel, _, how) in TABLES.items():
        period = _longest_learnt(real, kernel)
        scale = 2 ** round(math.log2(period / _longest_learnt(simulated, kernel)))
        entries = within_limits(name, int(given[name]) * scale)
        findings[name] = Finding(entries, how.format(f"about {period:.0f}"))
    return findings
