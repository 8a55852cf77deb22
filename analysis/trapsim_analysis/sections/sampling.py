# SPDX-License-Identifier: BSD-3-Clause
"""How sure a sampled result is."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from trapsim_analysis.clock import time_metric
from trapsim_analysis.loading import read_table
from trapsim_analysis.measures import matched
from trapsim_analysis.sections import Section
from trapsim_analysis.sections.cases import case_columns
from trapsim_analysis.tables import Table

SAMPLING = "sampling.csv"
NUMBERS = ["point", "core", "estimate", "low", "high", "windows", "measured_share"]
SHOWN = ("cycles", "tlb.l2.misses", "walks", "cache.l2.misses")


def _tables(rows: pd.DataFrame, stats: pd.DataFrame) -> Iterator[Table]:
    keys, cases = ["point", "region"], [*case_columns(stats), "seed"]
    named = stats[list(dict.fromkeys([*keys, *cases]))].drop_duplicates()
    time = time_metric(stats)
    frame = named.merge(rows[rows["metric"].isin([time, *SHOWN])], on=keys).drop(columns="point")
    yield Table("sampling", "Estimates, with their 95% intervals", frame)

    # A point of an older release has only its cycles.
    cycles = pd.concat(rows[rows["metric"] == name] for name in (time, "cycles"))
    cycles = cycles.drop_duplicates(keys)
    errors = cycles[keys].assign(error=cycles["high"] / cycles["estimate"] - 1)
    theirs = errors.rename(columns={"point": "baseline_point", "error": "baseline_error"})
    pairs = matched(stats)
    if len(pairs):
        pairs = pairs.merge(errors, on=keys).merge(theirs, on=["baseline_point", "region"])
        ratio = pairs["value"] / pairs["baseline_value"]
        half = 100 * ratio * np.hypot(pairs["error"], pairs["baseline_error"])
        frame = pairs[cases].assign(overhead_pct=100 * (ratio - 1), **{"±": half})
        yield Table("sampled-overheads", "Overheads, with the interval that sampling gives", frame)


def sampling_section(folder: Path, stats: pd.DataFrame) -> Section:
    rows = read_table(folder / SAMPLING, ["region", "context", "domain", "metric"], NUMBERS)
    rows = rows[rows["context"] == "all"].drop(columns=["context", "domain", "core"])
    text = (
        "Only windows were timed. Instructions, exits and faults are exact counts, and the rest "
        f"are estimates. {SAMPLING} has the intervals of the timing model's metrics."
    )
    return Section("Sampling", [text], tables=_tables(rows, stats))
