# SPDX-License-Identifier: BSD-3-Clause
"""The public measurements of real machines, and the runs that stand beside them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from trapsim.config import files
from trapsim.config.machine import Machine, flatten
from trapsim.config.point import Point, resolve
from trapsim.config.workload import Command, load_workload
from trapsim.errors import TrapsimError
from trapsim.paths import ROOT
from trapsim.simulate import Run
from trapsim.validation import latencies
from trapsim.validation.comparison import Comparison
from trapsim.validation.latencies import CLOCK, CLOCK_CASE, Case, Times
from trapsim.validation.measuring import totals_of
from trapsim_analysis import hardware

FOLDER = ROOT / "configs/measurements"
# Larger than the caches, as lmbench's own script makes it.
LMBENCH_FILE = "head -c 33554432 /dev/zero > /usr/lib/lmbench/bin/file"
LMBENCH_REPETITIONS = 3
OPERATIONS = {"aarch64": "kernel-ops", "x86_64": "more-kernel-ops"}
CYCLE = "a cycle, in microseconds"
# A difference of less than this share of its row is within what the real runs can tell.
LEAST_DIFFERENCE = 0.05
KIND_OF_LOOP = {
    "fstats": hardware.KERNEL,
    **dict.fromkeys(("hypercalls", "trapped-registers"), hardware.EXITS),
    **dict.fromkeys(("kernel-device", "user-device"), hardware.EXITS),
    **dict.fromkeys(("ipis", "bare-ipis", "shootdowns"), hardware.IPIS),
}


class Measurement(files.Record):
    item: str
    system: Literal["native", "kvm"] = "native"
    value: float
    unit: Literal["cycles", "ns", "us", "MB/s"]
    use: Literal["sets", "judges"]
    # What times it here: "KERNEL SIZE COUNT" for `latencies`, less another such; a command of
    # lmbench; or an operation of the workload kernel-ops.
    case: str = ""
    less: str = ""
    lmbench: str = ""
    operation: str = ""
    # The item that it is also compared with. A row of kvm is compared with its item on native.
    adds_to: str = ""
    # One of the platform's. Such a row is also compared with its item without it.
    variant: str = ""

    @property
    def setting(self) -> str:
        return self.variant or self.system

    @property
    def kind(self) -> str:
        if self.lmbench or self.operation:
            return hardware.KERNEL
        return KIND_OF_LOOP.get(_case(self.case).kernel, hardware.MEMORY)

    def simulated(self, times: Times) -> float:
        if self.lmbench:
            return times[self.lmbench]
        if self.operation:
            return times[self.operation] / {"cycles": times[CYCLE], "ns": 1e-3, "us": 1}[self.unit]
        time = times[_case(self.case).name] - (times[_case(self.less).name] if self.less else 0)
        if self.unit == "MB/s":
            return 1000 / time
        return time / {"cycles": times[CLOCK], "ns": 1, "us": 1000}[self.unit]


class Platform(files.Record):
    name: str
    machine: str
    description: str
    sources: tuple[str, ...]
    rows: tuple[Measurement, ...]
    # What is known of it that differs from the machine's file.
    settings: dict[str, Any]
    variants: dict[str, dict[str, Any]] = {}
    only_differences: bool = False


def _case(text: str) -> Case:
    kernel, size, operations = text.split()
    return Case(f"{kernel}-{size}", kernel, int(size), int(operations))


def platforms() -> list[Platform]:
    paths = sorted(FOLDER.glob("*.toml"))
    return [files.validate(Platform, {"name": p.stem} | files.read(p), p) for p in paths]


def _lmbench_point(
    system: str, machine: Machine, settings: Mapping[str, object], commands: Sequence[str]
) -> Point:
    base = load_workload("lmbench-x86" if machine.isa == "x86_64" else "lmbench")
    lines = [
        f"echo '= {command}' && cd /usr/lib/lmbench/bin && "
        f"./{program} -N {LMBENCH_REPETITIONS} {arguments} 2>&1"
        for command in commands
        for program, _, arguments in [command.partition(" ")]
    ]
    changes = {
        "commands": tuple(Command(run=line) for line in lines),
        "setup": (*base.setup, LMBENCH_FILE),
        "environment": base.environment | {"ENOUGH": 1000},
        "arguments": {},
        "expect": (),
    }
    return resolve(system, base.model_copy(update=changes), machine, settings)


def points_of(
    platform: Platform, machine: Machine, settings: Mapping[str, object], folder: Path | None
) -> Iterator[Point]:
    for setting in dict.fromkeys(row.setting for row in platform.rows):
        rows = [row for row in platform.rows if row.setting == setting]
        system = rows[0].system
        given = {
            **dict(flatten(platform.settings)),
            **settings,
            **platform.variants.get(setting, {}),
        }
        texts = dict.fromkeys(text for row in rows for text in (row.case, row.less) if text)
        if texts:
            # Smallest first: a cache that resists thrashing is slow to drop a larger case's lines.
            cases = [CLOCK_CASE, *sorted(map(_case, texts), key=lambda case: case.bytes)]
            yield latencies.point_of(system, machine, given, cases, folder, platform.name)
        if commands := [row.lmbench for row in rows if row.lmbench]:
            yield _lmbench_point(system, machine, given, commands)
        if operations := " ".join(row.operation for row in rows if row.operation):
            own = {**given, "workload.operations": operations}
            yield resolve(system, load_workload(OPERATIONS[machine.isa]), machine, own)


def _settings_of_points(platform: Platform) -> Iterator[str]:
    """In the order of `points_of`."""
    for setting in dict.fromkeys(row.setting for row in platform.rows):
        rows = [row for row in platform.rows if row.setting == setting]
        kinds = ((row.case, row.lmbench, row.operation) for row in rows)
        yield from (setting for kind in zip(*kinds, strict=True) if any(kind))


def lmbench_times(output: str) -> Times:
    """Each program ends what it prints with its time, in microseconds."""
    times = {}
    for part in f"\n{output}".split("\n= ")[1:]:
        command, _, printed = part.partition("\n")
        if not (found := re.search(r"([\d.]+)( microseconds)?\s*$", printed)):
            raise TrapsimError(f"lmbench's {command} printed no time: {printed.strip()[:200]}")
        times[command] = float(found[1])
    return times


def _times_of(run: Run) -> Times:
    if run.point.workload.name not in OPERATIONS.values():
        read = lmbench_times if run.point.workload.packages else latencies.nanoseconds_in
        return read(run.output)
    regions = {account.region: totals_of(run, account.region) for account in run.outcome.accounts}
    a_cycle = 1e6 / run.point.number("core.frequency")
    times = {
        name: a_cycle * own["elapsed_cycles"] / own["operations"] for name, own in regions.items()
    }
    return times | {CYCLE: a_cycle}


def comparisons_of(platform: Platform, runs: Sequence[Run]) -> Iterator[Comparison]:
    times: dict[str, Times] = {row.setting: {} for row in platform.rows}
    for setting, run in zip(_settings_of_points(platform), runs, strict=True):
        times[setting] |= _times_of(run)
    named = (runs[0].point.machine.name, platform.name)
    rows = {
        (row.item, row.setting): Comparison(
            *named,
            row.item,
            row.system,
            row.use,
            row.unit,
            row.value,
            row.simulated(times[row.setting]),
        )
        for row in platform.rows
    }
    if not platform.only_differences:
        yield from rows.values()
    for row in platform.rows:
        against = (row.adds_to, row.setting) if row.adds_to else (row.item, "native")
        own, base = rows[row.item, row.setting], rows.get(against)
        if base and own.real - base.real >= LEAST_DIFFERENCE * base.real:
            cause = "small pages add" if row.adds_to else f"{row.variant or 'KVM'} adds"
            yield own._replace(
                item=f"What {cause}: {row.item}",
                use="difference",
                real=own.real - base.real,
                simulated=own.simulated - base.simulated,
            )
