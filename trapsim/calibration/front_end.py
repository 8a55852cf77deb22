# SPDX-License-Identifier: BSD-3-Clause
"""The decoders' rates, and the branch predictor's sizes and latencies."""

import math
from collections.abc import Iterator

from trapsim.calibration.curves import curve, floor_of, knee, last_below
from trapsim.calibration.finding import Finding, Findings, within_limits
from trapsim.validation.latencies import Case, Times

ZEROINGS = (480, 1024, 1280, 2048, 3072, 3840, 5632, 12_288)
JUMPS = (4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048)
SCATTERED_JUMPS = (2048, 3072, 4096, 6144, 8192, 12_288, 16_384, 24_576)
DISTANCES = (3, 7, 11, 15, 23, 31, 47, 63, 79, 95, 127, 191)
PAIRED_JUMPS = 128  # some cores take two a cycle only in a tiny loop
LOST_JUMP_CYCLES = 10  # half of them are mispredicted
MISSING_TARGET_CYCLES = 22  # the decoder finds it, and only then is the L2 cache asked
INDIRECT_JUMPS = (31, 95)  # of DISTANCES: both fit in the BTB's first level
STRADDLING_JUMPS = 32
LONG_NOPS, LONG_NOP_BYTES = 3600, 8


def cases() -> Iterator[Case]:
    yield Case("calls", "calls", 1, 16_000)
    yield Case("straddling-jumps", "straddling-jumps", STRADDLING_JUMPS, 32_768)
    yield Case("long-nops", "long-nops", LONG_NOPS, 40 * LONG_NOPS)
    yield from (Case(f"zeroings-{size}", "zeroings", size, 40 * size) for size in ZEROINGS)
    yield from (Case(f"jumps-{size}", "jumps", size, 32_768) for size in JUMPS)
    yield from (Case(f"scattered-{n}", "scattered-jumps", n, 2 * n) for n in SCATTERED_JUMPS)
    for kernel in ("correlated-jump", "steady-jump"):
        yield from (Case(f"{kernel}-{size}", kernel, size, 1500) for size in DISTANCES)


def _decoders(cycles: Times) -> Iterator[tuple[str, float, str]]:
    zeroings = floor_of(curve(cycles, "zeroings"))
    cached, decoded = zeroings[min(zeroings)], zeroings[max(zeroings)]
    yield "core.width", 1 / cached + 0.25, f"{1 / cached:.1f} zeroings a cycle"
    yield "core.decode_width", 1 / decoded + 0.25, f"{1 / decoded:.1f} a cycle, in a long loop"
    if size := knee(zeroings, 1.15):
        larger = min(each for each in zeroings if each > size)
        yield "core.op_cache", (size + larger) / 2, f"a loop slows between {size} and {larger}"
        # The loop must fit in the L1 cache, so a large op cache hides the decoders.
        if larger < LONG_NOPS:
            rate = LONG_NOP_BYTES / cycles["long-nops"]
            how = f"{rate:.0f} a cycle, of long NOPs"
            yield "core.decode_bytes", 2 ** round(math.log2(rate)), how


def _takes_pairs(cycles: Times) -> bool:
    return floor_of(curve(cycles, "jumps"))[PAIRED_JUMPS] < 0.75


def _taken_branches(cycles: Times) -> Iterator[tuple[str, float, str]]:
    jumps = floor_of(curve(cycles, "jumps"))
    each, most = max(jumps[min(jumps)], 1), max(jumps)
    yield "branch.taken_cycles", each, f"a jump takes {each:.1f}"
    fitting = last_below(jumps, each + 0.5)
    yield "branch.first_targets", fitting, "as many jumps are no slower"
    # Of only twice as many, a part still hits the first level.
    if most >= 4 * fitting:
        yield "branch.second_level_cycles", jumps[most] - each, f"a loop of {most} jumps"
    # The loop of calls has a jump too.
    beyond = cycles["calls"] - (2 if _takes_pairs(cycles) else 3) * each
    yield "branch.call_cycles", beyond / 2, "a call and a return, beyond jumps"


def _indirect_branches(cycles: Times) -> Iterator[tuple[str, float, str]]:
    steady = curve(cycles, "steady-jump")
    lost = {size: time - steady[size] for size, time in curve(cycles, "correlated-jump").items()}
    # Noise in either loop can move a difference, so it is counted, and not searched for.
    learnt = sum(time < LOST_JUMP_CYCLES / 2 for time in lost.values())
    # A mitigation may turn the prediction of indirect jumps off.
    is_predicting = steady[DISTANCES[-1]] < LOST_JUMP_CYCLES * DISTANCES[-1]
    reach = DISTANCES[learnt - 1] + 1 if learnt and is_predicting else 0
    yield "branch.indirect_history", reach, "a jump's target follows a branch that far back"
    few, many = INDIRECT_JUMPS
    each = (steady[many] - steady[few]) / (many - few) if is_predicting else 0
    yield "branch.indirect_cycles", each, "a predicted indirect jump"


def _target_buffer(cycles: Times) -> Iterator[tuple[str, float, str]]:
    # Jumps that fill a buffer of four ways miss a little over half the time.
    times = floor_of(curve(cycles, "scattered"))
    jumps = last_below(times, min(times.values()) + 0.6 * MISSING_TARGET_CYCLES)
    entries = 2 ** math.ceil(math.log2(jumps))
    yield "branch.targets", entries, f"over {jumps} scattered jumps mostly miss"


def findings_of(cycles: Times) -> Findings:
    parts = (_decoders, _taken_branches, _target_buffer, _indirect_branches)
    numbers = (number for part in parts for number in part(cycles))
    found = {name: Finding(within_limits(name, n), how) for name, n, how in numbers}
    straddling = cycles["straddling-jumps"]
    return found | {
        "branch.taken_pairs": Finding(_takes_pairs(cycles), f"a loop of {PAIRED_JUMPS} jumps"),
        "branch.line_a_cycle": Finding(
            straddling > int(found["branch.taken_cycles"].value) + 0.5,
            f"a block across two lines takes {straddling:.1f}",
        ),
    }
