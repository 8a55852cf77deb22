# SPDX-License-Identifier: BSD-3-Clause
"""The core's ports, latencies and queues, each from the primitive that shows it alone."""

from collections.abc import Iterator

from trapsim.calibration.curves import curve, floor_of, knee
from trapsim.calibration.finding import Finding, Findings, within_limits
from trapsim.validation.latencies import Case, Times

LATENCIES = {
    "core.latency.multiply32": "multiplies",
    "core.latency.multiply64": "multiplies",
    "core.latency.select": "selects",
    "core.latency.vector": "vector-adds",
    "core.latency.float": "float-adds",
    "core.latency.float_divide": "float-divides",
    "core.latency.transfer": "transfers",
    "core.latency.bit_count": "bit-counts",
    "core.latency.system_read": "rdtscs",
    "core.load_fence_cycles": "lfences",
}
RATES = {
    "core.ports.integer": "independent-adds",
    "core.ports.multiply": "independent-multiplies",
    "core.ports.shift": "independent-shifts",
    "core.ports.branch": "independent-branches",
    "core.ports.load": "loads",
    "core.ports.vector_load": "independent-vector-loads",
    "core.ports.store": "stores",
    "core.ports.address": "accesses",
    "core.ports.vector": "independent-vector-adds",
    "core.ports.float": "independent-float-adds",
}
# The one's time less the other's.
EXTRAS = {
    "core.latency.float_multiply_extra": ("float-multiplies", "float-adds"),
    "core.latency.indexed_load_extra": ("indexed-loads", "l1"),
    "core.forward_cycles": ("narrow-forwards", "l1"),
    "core.forward_failure_cycles": ("failed-forwards", "narrow-forwards"),
    "core.latency.vector_load_extra": ("vector-forwards", "narrow-forwards"),
    "core.barrier_cycles": ("locked-adds", "l1"),
}
OTHERS = (
    *("dependent-moves", "forwards", "operand-forwards", "divides32", "divides64"),
    *("float-compares", "mfences", "flags", "independent-failures"),
)
SLOW = ("flushes", "short-strings", "string-stores")
# Each filler's entries, and the counts of fillers to try.
WINDOWS = {
    "core.rob": ("reorder-window", 2, (*range(30, 160, 16), *range(174, 360, 24))),
    "core.load_queue": ("load-window", 1, (*range(30, 130, 14), *range(142, 300, 24))),
    "core.store_queue": ("store-window", 1, (*range(22, 80, 8), *range(94, 160, 16))),
    "core.scheduler": ("scheduler-window", 1, (*range(22, 110, 8), *range(118, 200, 20))),
    "core.address_scheduler": ("address-window", 1, (*range(14, 70, 4), *range(70, 200, 16))),
}
# By limit of memory renaming: a kernel that passes it, the multiplies of its chain, and its sizes.
RENAMING = {
    "core.renamed_loads": ("many-forwards", 2, (8, 16, 24, 32, 40, 48, 64, 96, 128, 256)),
    "core.renamed_stores": ("far-forward", 12, (2, 4, 8, 12, 16, 20, 24, 32, 48)),
}
FORWARD_CYCLES = 4  # a load that is not renamed takes at least this
SAME_WINDOW = 0.2  # two knees may be a step of their sizes apart
STRING_BYTES, SHORT_STRING_BYTES = 8192, 128


def cases() -> Iterator[Case]:
    named = (*LATENCIES.values(), *RATES.values(), *(one for one, _ in EXTRAS.values()), *OTHERS)
    yield from (Case(name, name, 1, 16_000) for name in dict.fromkeys(named))
    yield from (Case(name, name, 1, 400) for name in SLOW)
    for kernel, _, sizes in WINDOWS.values():
        yield from (Case(f"{kernel}-{size}", kernel, size, 150) for size in sizes)
    for kernel, _, sizes in RENAMING.values():
        yield from (Case(f"{kernel}-{size}", kernel, size, 4096) for size in sizes)


def _renaming(cycles: Times) -> Iterator[tuple[str, float, str]]:
    for name, (kernel, multiplies, sizes) in RENAMING.items():
        renamed = multiplies * cycles["multiplies"] + FORWARD_CYCLES
        times = floor_of(curve(cycles, kernel))
        most = max((size for size in sizes if times[size] < renamed), default=1)
        if most == sizes[-1]:
            yield name, 0, f"{most} are no slower"
        else:
            yield name, most, "with more, forwarding slows"


def _address_scheduler(found: Findings) -> Finding | None:
    """Whatever else stops as many waiting loads may be what stopped them."""
    sizes = {name: int(found[name].value) for name in WINDOWS if name in found}
    if not (loads := sizes.get("core.address_scheduler")):
        return None
    for other in ("core.scheduler", "core.load_queue"):
        if abs(sizes.get(other, 0) - loads) < SAME_WINDOW * loads:
            return Finding(0, f"as many loads can wait as {other} holds")
    return found["core.address_scheduler"]


def _numbers(cycles: Times) -> Iterator[tuple[str, float, str]]:
    for name, case in LATENCIES.items():
        yield name, cycles[case], f"{case} take {cycles[case]:.1f}"
    for name, case in RATES.items():
        yield name, 1 / cycles[case] + 0.25, f"{1 / cycles[case]:.1f} {case} a cycle"
    for name, (case, less) in EXTRAS.items():
        yield name, cycles[case] - cycles[less], f"{case} take {cycles[case]:.1f}"
    for bits in (32, 64):
        yield f"core.latency.divide{bits}", cycles[f"divides{bits}"] - 1, "a chain, less its OR"
    # The chain has a SETcc, and crosses back between the register files as the model rounds that.
    compares = cycles["float-compares"]
    own = compares - round(cycles["transfers"]) - 1
    yield "core.latency.float_compare", own, f"a chain of float-compares takes {compares:.1f}"
    barrier = cycles["locked-adds"] - cycles["l1"]
    yield (
        "core.full_barrier_cycles",
        cycles["mfences"] - barrier,
        f"MFENCE takes {cycles['mfences']:.0f}",
    )
    yield "cache.maintenance_cycles", cycles["flushes"] - cycles["mfences"], "CLFLUSH"
    yield (
        "core.system_write_cycles",
        cycles["flags"] - 6,
        f"PUSHF and POPF take {cycles['flags']:.0f}",
    )
    rate = (STRING_BYTES - SHORT_STRING_BYTES) / (cycles["string-stores"] - cycles["short-strings"])
    power = 2 ** (round(1.4 * rate).bit_length() - 1)
    yield "core.string_bytes", power, f"REP STOS fills {rate:.0f} bytes a cycle"
    start = cycles["short-strings"] - SHORT_STRING_BYTES / power - cycles["l1"]
    yield "core.string_start_cycles", start, f"a short REP MOVS takes {cycles['short-strings']:.0f}"
    for name, (kernel, entries, _) in WINDOWS.items():
        if fillers := knee(curve(cycles, kernel), 1.4, 0.5):
            yield name, fillers * entries + 2 * entries, "as much keeps two misses from overlapping"
    yield from _renaming(cycles)


def findings_of(cycles: Times) -> Findings:
    moves, forwards = cycles["dependent-moves"], cycles["forwards"]
    operands = cycles["operand-forwards"]
    failures = cycles["independent-failures"]
    found = {name: Finding(within_limits(name, n), how) for name, n, how in _numbers(cycles)}
    if addresses := _address_scheduler(found):
        found["core.address_scheduler"] = addresses
    return found | {
        "core.forward_failure_waits": Finding(
            failures > cycles["failed-forwards"] / 2, f"independent ones take {failures:.1f}"
        ),
        "core.eliminates_moves": Finding(moves < 2, f"two moves and an add take {moves:.1f}"),
        "core.renames_memory": Finding(forwards < 3, f"a store and its load take {forwards:.1f}"),
        "core.renames_operands": Finding(operands < 3, f"with an indexed add, {operands:.1f}"),
    }
