# SPDX-License-Identifier: BSD-3-Clause
"""What `run` and `replay` print of the bus monitor."""

from trapsim.backends.outcome import MonitorCounts
from trapsim.terminal import note, show_table

COLUMNS = {
    "writes": ("mbm.writes", ",.0f"),
    "events": ("mbm.events", ",.0f"),
    "hit %": ("mbm.bitmap_cache.hit_rate", ".1f"),
    "bitmap reads": ("mbm.bitmap.reads", ",.0f"),
    "mean FIFO": ("mbm.fifo.occupancy", ".3f"),
    "latency, ns": ("mbm.detection_latency", ",.1f"),
    "bits": ("mbm.storage_bits", ",.0f"),
}
LOSSES = {
    "mbm.fifo.drops": "FIFO dropped {:,} writes. Raise mbm.fifo.depth, or let it stall.",
    "mbm.ring.overflows": "ring buffer had no room for {:,} events. Make it larger.",
}


def show_monitor(monitor: MonitorCounts) -> None:
    accounts = [*monitor.regions.items(), ("(whole run)", monitor.whole_run)]
    rows = (
        [
            region,
            *(format(got[name], form) if name in got else "" for name, form in COLUMNS.values()),
        ]
        for region, got in accounts
    )
    show_table("The bus monitor", ["region", *COLUMNS], rows)


def warn_of_losses(monitor: MonitorCounts) -> None:
    for name, text in LOSSES.items():
        if lost := monitor.whole_run[name]:
            note(f"warning: the bus monitor's {text.format(lost)}")
