# SPDX-License-Identifier: BSD-3-Clause
"""Running `latencies` in guests and on the host, and setting the values side by side."""

import platform
import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from trapsim.config.machine import Machine
from trapsim.config.point import Point, resolve
from trapsim.config.values import MIB
from trapsim.config.workload import Command, Workload
from trapsim.errors import InputError, TrapsimError
from trapsim.simulate import Run
from trapsim.validation.cases import CLOCK, Case, benchmarks_of, cases_of

PROGRAM = "latencies"
UNCACHED = {"walk_cache.entries": 0, "nested_tlb.entries": 0, "vm.page_size": "4K"}
# The runs of one machine, in this order.
PLAN: tuple[tuple[str, Mapping[str, object]], ...] = (
    ("native", {}),
    ("kvm", {}),
    ("native", UNCACHED),
    ("kvm", UNCACHED),
)
LEVELS = {"aarch64": 3, "x86_64": 4}
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


class Row(NamedTuple):
    machine: str
    benchmark: str
    # "timed" by the guest's own clock, in cycles, or "counted" by the model.
    method: str
    simulated: float
    documented: float | None
    # For a host that is itself a virtual machine, it is `kvm` that stands beside it.
    like_host: float | None = None
    host: float | None = None


def _words(cases: Iterable[Case]) -> list[str]:
    return [str(word) for case in cases for word in case]


def points_of(
    machine: Machine, settings: Mapping[str, object], program: Path | None
) -> list[Point]:
    """Without a program they can only be checked."""
    idle = Workload(name="validation", commands=(Command(run="true"),))
    cases = list(cases_of(resolve("native", idle, machine, settings).settings, machine.isa))
    megabytes = max(case.bytes for case in cases) * 5 // 4 // MIB // 2 * 2 + 256
    own = {"kernel.huge_pages": "madvise", "vm.page_size": "2M", "memory.size": f"{megabytes}M"}
    points = []
    for system, special in PLAN:
        chosen = [case for case in cases if case.name == "walk" or not special]
        command = Command(run=(f"/data/{PROGRAM}", "guest", *_words(chosen)), region="")
        name = "uncached-walks" if special else idle.name
        job = Workload(name=name, files=(program,) if program else (), commands=(command,))
        given = {**own, "memory.touched": 0, **settings, **special}
        points.append(resolve(system, job, machine, given))
    return points


def _cycles(output: str) -> dict[str, float]:
    times = {name: float(time) for name, time in map(str.split, output.splitlines())}
    return {name: time / times[CLOCK] for name, time in times.items()}


def require_host_like(machine: Machine) -> None:
    if not machine.isa == platform.machine() == "x86_64":
        raise InputError(
            f"--host compares x86-64 with x86-64: {machine.name} is {machine.isa}, and this host "
            f"is {platform.machine()}. Leave out --host, or give another --machine."
        )
    if not HUGE_PAGES.exists() or "[never]" in HUGE_PAGES.read_text():
        raise InputError(f"--host needs transparent huge pages. Write madvise to {HUGE_PAGES}.")


def host_is_virtual() -> bool:
    return bool(re.search(r"^flags.*\bhypervisor\b", Path("/proc/cpuinfo").read_text(), re.M))


def on_host(point: Point, program: Path) -> dict[str, float]:
    command = [str(program), "host", *_words(cases_of(point.settings, point.machine.isa))]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise TrapsimError(f"the benchmarks failed on this host: {done.stderr.strip()}")
    return _cycles(done.stdout)


def _totals(run: Run, region: str = "") -> Counter[str]:
    totals: Counter[str] = Counter()
    for account in run.outcome.accounts:
        totals.update(account.metrics if region in ("", account.region) else {})
    return totals


def _counted(runs: list[Run]) -> Iterator[tuple[str, float, float]]:
    native, nested, *uncached = runs
    number, isa = native.point.number, native.point.machine.isa
    calls = _totals(native, "call")
    trap = number("exception.entry_cycles") + number("exception.return_cycles")
    call = 2 * number("exception.system_call_cycles") if isa == "x86_64" else trap
    yield "System call, hardware alone", calls["cycles.exception"] / calls["operations"], call
    exits = _totals(nested, "cpuid" if isa == "x86_64" else "")
    # An AMD exit leaves some state to KVM's own instructions, which count as hardware too.
    if exits["exits"] and number("vm.state_cycles") == 1:
        round_trip = number("vm.exit_cycles") + number("vm.entry_cycles")
        yield "Exit and entry, hardware alone", exits["cycles.exit"] / exits["exits"], round_trip
    levels = LEVELS[isa]
    expected = {"native": levels, "nested": levels + (levels + 1) * levels}
    for (name, references), run in zip(expected.items(), uncached, strict=True):
        walks = _totals(run)
        yield (
            f"References of an uncached {name} walk",
            walks["walk.refs"] / walks["walks"],
            references,
        )


def rows_of(runs: list[Run], host: Mapping[str, float] | None) -> Iterator[Row]:
    """`runs` are those of one machine's points."""
    point = runs[0].point
    cycles = {run.point.system.name: _cycles(run.output) for run in runs[:2]}
    twin = "kvm" if host and host_is_virtual() else "native"
    benchmarks = list(benchmarks_of(point.settings, point.machine.isa))
    for name, terms, documented, system in benchmarks:

        def value(of: Mapping[str, float], terms: Mapping[str, int] = terms) -> float:
            return sum(of[case] * factor for case, factor in terms.items())

        row = Row(point.machine.name, name, "timed", value(cycles[system]), documented)
        has_own_row = any(other.terms == terms and other.system == twin for other in benchmarks)
        if host and (system == twin or not has_own_row):
            row = row._replace(like_host=value(cycles[twin]), host=value(host))
        yield row
    for name, simulated, documented in _counted(runs):
        yield Row(point.machine.name, name, "counted", simulated, documented)
