# SPDX-License-Identifier: BSD-3-Clause
"""`trapsim calibrate`."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from trapsim.calibration import core, front_end, identity, interrupts, memory, refining
from trapsim.calibration.finding import Finding, Findings, settings_of, within_limits
from trapsim.config.machine import Machine, load_machine
from trapsim.config.parameters import PARAMETERS
from trapsim.config.values import Value
from trapsim.errors import InputError, TrapsimError
from trapsim.paths import cache_dir
from trapsim.simulate import simulate
from trapsim.terminal import note, plain, show
from trapsim.validation import cores, host, latencies
from trapsim.validation.latencies import CLOCK, CLOCK_CASE, Case, Times, in_cycles

HOST_SECONDS = 60
REFINEMENTS = 3
# Of the rounds, the quickest counts, but for these. Some of a guest's memory may have other pages
# behind it than the rest, and what its neighbours do is part of the machine.
QUANTILES = {"marks": 0.5, "waiting": 0.5, "huge-pages": 0.3, "dram": 0.3}
HEADING = """\
# Written by `trapsim calibrate`, from loops of one primitive each. Times are in cycles unless they
# say. A trap cannot be timed without its kernel, so its cost holds what this host's adds to ours.
# What it does not give is {base}'s. Use it with --system {system}, which stands beside this host.
base = "{base}"
description = {description}
"""


def _check(out: Path, force: bool) -> None:
    if out.suffix.lower() != ".toml":
        raise InputError(f"--out {out}: a machine file's name ends in .toml.")
    if out.is_dir() or (out.exists() and not force):
        raise InputError(
            f"{out} exists. Give another --out{'' if out.is_dir() else ', or --force'}."
        )
    host.require_measurable("calibrate")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}. Give another --out.") from None


def time_host(given: Mapping[str, Value], folder: Path) -> Times:
    cases = [CLOCK_CASE, *core.cases(), *front_end.cases(), *refining.CASES, *refining.PATTERNS]
    cases += memory.cases(given)
    rounds = host.rounds_of(lambda: latencies.on_host(cases, folder), HOST_SECONDS)
    chosen = {}
    for case in cases:
        share = QUANTILES.get(case.name, QUANTILES.get(case.kernel, 0))
        chosen[case.name] = sorted(times[case.name] for times in rounds)[int(share * len(rounds))]
    return chosen


def _time_guests(base: Machine, findings: Findings, folder: Path, *parts: list[Case]) -> Times:
    system, settings = host.twin_system(), settings_of(findings) | {"kernel.huge_pages": "madvise"}
    try:
        points = [
            latencies.point_of(system, base, settings, [CLOCK_CASE, *p], folder) for p in parts
        ]
    except InputError as error:
        raise TrapsimError(
            f"this host's times make no machine: {error} Try when it is idle."
        ) from None
    with tempfile.TemporaryDirectory(dir=cache_dir()) as scratch:
        runs = simulate([(point, Path(scratch, str(index))) for index, point in enumerate(points)])
        return in_cycles(latencies.nanoseconds_in("".join(run.output for run in runs)))


def findings_of(times: Times, given: Mapping[str, Value], is_virtual: bool) -> Findings:
    """Those that need no simulation."""
    hertz = round(100 / times[CLOCK]) * 10**7
    cycles, given = in_cycles(times), {**given, "core.frequency": hertz}
    clock = {"core.frequency": Finding(hertz, "a chain of adds")}
    of_core = core.findings_of(cycles) | front_end.findings_of(cycles)
    return clock | of_core | memory.findings_of(cycles, given, is_virtual)


def _between_cores(folder: Path) -> Findings:
    move = cores.on_host([CLOCK_CASE, cores.PING_PONG], folder)[cores.PING_PONG.name]
    latency = within_limits("cache.transfer_latency", move)
    return {"cache.transfer_latency": Finding(latency, "two cores pass a line to and fro")}


def _lines(findings: Findings) -> Iterator[str]:
    groups = list(dict.fromkeys(name.partition(".")[0] for name in PARAMETERS))
    known = filter(findings.__contains__, PARAMETERS)
    group = ""
    for name in sorted(known, key=lambda name: groups.index(name.partition(".")[0])):
        value, how = findings[name]
        shown = PARAMETERS[name].kind.show(value)
        text = shown if isinstance(value, bool) or shown.isdigit() else json.dumps(shown)
        if group != (group := name.partition(".")[0]):
            yield "\n"
        yield f"{f'{name} = {text}':40} # {how}\n"


def calibrate(out: Path, force: bool) -> None:
    _check(out, force)
    base, findings, is_virtual = (
        load_machine(identity.base_machine()),
        identity.identity(),
        host.is_virtual(),
    )
    folder = latencies.built("x86_64")

    def given() -> dict[str, Value]:
        return base.settings | settings_of(findings)

    note(f"Timing this host, for about {HOST_SECONDS} seconds")
    times = time_host(given(), folder)
    findings |= findings_of(times, given(), is_virtual)
    if cores.has_two():
        findings |= _between_cores(folder)
    real = in_cycles(times)
    for step in range(REFINEMENTS):
        note(f"Timing the same in a guest, {step + 1} of {REFINEMENTS}")
        cases = refining.guest_cases(given(), is_virtual)
        # Two guests, which can run side by side.
        parts = (cases, list(refining.PATTERNS)) if step == 0 else (cases[:-1], cases[-1:])
        simulated = _time_guests(base, findings, folder, *parts)
        if step == 0:
            findings |= refining.table_sizes(given(), real, simulated)
        if step < REFINEMENTS - 1:
            findings |= refining.kernel_returns(given(), real, simulated)
        findings |= refining.refined(given(), real, simulated, is_virtual)
    if is_virtual and cores.has_two():
        note("Timing an interrupt between cores")
        gap = cores.on_host(interrupts.CASES, folder)[interrupts.INTERRUPTION.name]
        guests = interrupts.in_guests(base, settings_of(findings), folder)
        findings |= interrupts.findings_of(gap, guests)

    name = plain(host.cpu_field("model name")) or "this host"
    description = f"{name}{', in a virtual machine' if is_virtual else ''}"
    heading = HEADING.format(
        base=base.name,
        system=host.twin_system(),
        description=json.dumps(description, ensure_ascii=False),
    )
    out.write_text(heading + "".join(_lines(findings)), "utf-8")
    show(f"Wrote {out}. To judge it: trapsim validate --host --machine {out}")
