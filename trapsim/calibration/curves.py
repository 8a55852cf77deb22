# SPDX-License-Identifier: BSD-3-Clause
"""Reading a size off a curve of times, which noise can only have raised."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

Curve = Mapping[int, float]  # by rising size


def floor_of(curve: Curve) -> dict[int, float]:
    """No size is slower than a larger one."""
    lows = accumulate(reversed(list(curve.values())), min)
    return dict(zip(curve, reversed(list(lows)), strict=True))


def last_below(curve: Curve, bound: float) -> int:
    """The largest size whose time is under the bound, or else the smallest."""
    return max((size for size, time in curve.items() if time < bound), default=min(curve))


def crossing(curve: Curve, bound: float) -> float:
    """Where a rising curve reaches the bound, on a logarithmic scale of sizes."""
    for (size, time), (larger, longer) in pairwise(curve.items()):
        if time < bound <= longer:
            return float(size * (larger / size) ** ((bound - time) / (longer - time)))
    return max(curve)


def knee(curve: Curve, least_rise: float = 1.25, share: float = 0.35) -> int | None:
    """The last size before the time has made that share of its rise, if it rises enough."""
    times = floor_of(curve)
    low, high = times[min(times)], times[max(times)]
    return last_below(times, low + share * (high - low)) if high > least_rise * low else None


def curve(cycles: Mapping[str, float], kernel: str) -> Curve:
    parts = (name.rpartition("-") for name in cycles)
    return {int(size): cycles[f"{kernel}-{size}"] for stem, _, size in parts if stem == kernel}
