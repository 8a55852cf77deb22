# SPDX-License-Identifier: BSD-3-Clause
"""A machine beside real hardware, and beside its own file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from trapsim_analysis import hardware
from trapsim_analysis.loading import read_table
from trapsim_analysis.sections import Picture, Section
from trapsim_analysis.style import LINE_COLOURS, MARKERS, Target, column_figure, wrapped
from trapsim_analysis.tables import Table

CLOSE_PCT = 10
BAND_COLOUR = "#E8E8E8"
MOST_PICTURES = 12


def _draw_errors(rows: pd.DataFrame, to: Target) -> None:
    items = list(rows["item"].unique())
    with column_figure(to, 0.14 * len(items) + 0.85) as figure:
        axes = figure.subplots()
        axes.axvspan(-CLOSE_PCT, CLOSE_PCT, color=BAND_COLOUR, label=f"within {CLOSE_PCT}%")
        axes.axvline(0, color="black", linewidth=0.6)
        for system, own in rows.groupby("system", sort=False):
            look = int(system != "native")
            at = [items.index(item) for item in own["item"]]
            axes.errorbar(
                own["error_pct"],
                at,
                xerr=own[hardware.MARGIN].fillna(0),
                fmt=MARKERS[look],
                color=LINE_COLOURS[look],
                elinewidth=0.6,
                label=system,
            )
        axes.set_yticks(range(len(items)), [wrapped(item, 38, 1) for item in items])
        axes.set_ylim(len(items) - 0.4, -0.6)
        axes.grid(axis="y")
        figure.supxlabel("relative error (%)", fontsize="medium")
        figure.legend(loc="outside upper center", ncols=3)


def _pictures(rows: pd.DataFrame) -> Iterator[Picture]:
    judged = rows[rows["use"] == "judges"]
    for (machine, platform), own in judged.groupby(["machine", "platform"], sort=False):
        caption = f"The error of {machine} on each validation row of {platform}."
        yield Picture(f"errors {machine} {platform}", caption, partial(_draw_errors, own))


def validation_sections(folder: Path) -> Iterator[Section]:
    rows = hardware.read_rows(folder)
    if len(rows):
        text = (
            "No parameter was set from a validation row. Calibration rows did set parameters, so "
            "their agreement shows nothing. A difference is one row minus another. With several "
            "seeds a row is their mean, and '± 95%' is half of its error's interval, in percentage "
            "points. The real value is taken as exact."
        )
        *each, summary = hardware.tables_of(rows)
        yield Section(
            "Against hardware", [text], _pictures(rows), [summary, *each], (), MOST_PICTURES
        )
    own = read_table(folder / hardware.OWN_FILE, ["machine", "benchmark", "method"], ["simulated"])
    for name in own.columns.difference(["machine", "benchmark", "method", "simulated"]):
        own[name] = pd.to_numeric(own[name], errors="coerce")
    text = "This shows that the model does what a file says, and not that the file is right."
    table = Table("primitives", "Primitives, in cycles", own.dropna(axis=1, how="all"))
    yield Section("Against the machine's file", [text], tables=[table])
