# SPDX-License-Identifier: BSD-3-Clause
"""Warnings about input that can be run, but may not do what its user thinks."""

from collections.abc import Callable, Iterable

from trapsim.backends.gem5_limits import own_values, replaced_parameters
from trapsim.config.point import Point, bus_monitor_advice
from trapsim.terminal import note


def warn_of_idle_settings(points: Iterable[Point], names: Iterable[str]) -> None:
    """Also of settings that a system can run with, but was not designed for."""
    points, groups = list(points), {name.partition(".")[0] for name in names}
    parts: dict[str, tuple[Callable[[Point], bool], str]] = {
        "mbm": (lambda point: point.has_bus_monitor, bus_monitor_advice()),
        "disk": (lambda point: point.workload.disk, "A workload has one with disk = true."),
        "link": (lambda point: point.workload.network, "A workload has one with network = true."),
    }
    for group, (is_there, advice) in parts.items():
        if group in groups and not any(map(is_there, points)):
            note(f"warning: the {group}.* settings change nothing here. {advice}")
    unmet = (
        need.otherwise
        for point in points
        for need in point.system.needs
        if not need.is_met(point.settings)
    )
    for text in dict.fromkeys(unmet):
        note(f"warning: {text}")
    on_gem5 = (
        name
        for point in points
        if point.gem5
        for name in replaced_parameters(point.settings, point.machine.isa)
    )
    if replaced := ", ".join(dict.fromkeys(on_gem5)):
        note(f"note: gem5 has timing of its own in place of {replaced}.")
    fixed = (own_values(point.machine.isa).items() for point in points if point.gem5)
    if values := ", ".join(
        dict.fromkeys(f"{name}={value}" for own in fixed for name, value in own)
    ):
        note(f"note: this gem5 board has {values}. Set those on QEMU to compare.")
