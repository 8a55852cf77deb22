# SPDX-License-Identifier: BSD-3-Clause
"""Every published figure of several papers beside ours, and whether systems keep their order."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from trapsim_analysis.causes import explained_misses
from trapsim_analysis.comparison import FROM_OVERHEAD, Reproduction, shown_as
from trapsim_analysis.style import LINE_COLOURS, MARKERS, column_figure
from trapsim_analysis.tables import Table
from trapsim_analysis.verdicts import (
    CLOSE,
    CLOSE_POINTS,
    MISS,
    UNDECIDED,
    as_overhead,
    is_close,
    is_telling,
)

KEYS = ["paper", "figure", "item"]
BASELINE = "the baseline"
UNIT_NAMES = {
    "us": "us",
    "overhead_pct": "% more time",
    "loss_pct": "% lost",
    "slowdown": "times",
    "relative": "relative speed",
    "share_pct": "%",
    "per_second": "a second",
}


def _rows(reproduction: Reproduction) -> Iterator[dict[str, object]]:
    for row, figure in reproduction.published_rows():
        published, relation, unit = row["published"], row["relation"], row["unit"]
        yield row | {
            "seeds": len(reproduction.by_seed(figure, row["variant"], row["item"])),
            "close": is_close(published, row["simulated"], relation, unit),
            "telling": unit in FROM_OVERHEAD and is_telling(published, relation, unit),
        }


def scoreboard(reproductions: Iterable[Reproduction]) -> pd.DataFrame:
    """A row for each figure but the absolute times. `close` goes by the mean alone."""
    rows = pd.DataFrame(row for part in reproductions for row in _rows(part))
    return rows[rows["unit"] != "us"].reset_index(drop=True)


def _shown(value: float, half: float, unit: str) -> str:
    numbers = [f"{n:z.2f}" if unit == "slowdown" else shown_as(n, unit) for n in (value, half)]
    return "" if pd.isna(value) else numbers[0] if pd.isna(half) else " ± ".join(numbers)


def _verdict_row(row: Mapping[Any, Any]) -> dict[str, str]:
    unit, is_weak = row["unit"], row["unit"] in FROM_OVERHEAD and not row["telling"]
    return {
        **{key: row[key] for key in ("figure", "item", "variant")},
        "unit": UNIT_NAMES[unit],
        "paper": f"{row['relation'].strip('=')} {row['published']:g}".strip(),
        "its conditions": _shown(row["simulated"], row["interval"], unit),
        "today's Linux": _shown(row["today"], row["today_interval"], unit),
        "verdict": row["verdict"] + " *" * is_weak,
    }


def verdict_tables(reproductions: Mapping[str, Reproduction]) -> Iterator[Table]:
    parts = reproductions.values()
    rows = pd.DataFrame(
        _verdict_row(row) for row in scoreboard(parts).rename(columns=str).to_dict("records")
    )
    title = (
        "The published figures, and the simulated ones with 95% intervals over the seeds. A row is "
        "close if its whole interval is within a quarter or 2 percentage points of the published "
        "overhead, and a miss if none of it is. * marks a figure that zero overhead would match"
    )
    has_today = any(part.today for part in parts)
    yield Table("verdicts", title, rows if has_today else rows.drop(columns="today's Linux"))
    if any(part.trials for part in parts) and len(misses := explained_misses(parts)):
        title = "Each miss, and what the first seed gives when one thing is changed"
        yield Table("misses", title, misses)


def advice_on_misses(reproductions: Mapping[str, Reproduction]) -> Iterator[str]:
    parts, trials = reproductions.values(), reproductions[""].paper.get("trials", {})
    has_misses = (scoreboard(parts)["verdict"] == MISS).any()
    if trials and has_misses and not any(part.trials for part in parts):
        changes = "; ".join(trial["change"] for trial in trials.values())
        yield f"No run looked for why rows miss. With --causes, reproduce tries: {changes}."


def overhead_rows(board: pd.DataFrame) -> pd.DataFrame:
    """Those that compare times, in percent: with `low` and `high` for the interval."""
    rows = board[board["unit"].isin(list(FROM_OVERHEAD))]

    def in_percent(values: "pd.Series[float]") -> list[float]:
        return [as_overhead(value, unit) for value, unit in zip(values, rows["unit"], strict=True)]

    return rows.assign(
        published=in_percent(rows["published"]),
        simulated=in_percent(rows["simulated"]),
        low=in_percent(rows["simulated"] - rows["interval"]),
        high=in_percent(rows["simulated"] + rows["interval"]),
    )


def orderings(board: pd.DataFrame) -> pd.DataFrame:
    """Each pair of systems, the baseline among them, that a paper sets over 2 points apart."""
    rows = overhead_rows(board)
    pairs = []
    for keys, group in rows[rows["relation"] != "<"].groupby(KEYS, sort=False):
        systems = [*zip(group["published"], group["simulated"], group["variant"], strict=True)]
        for cheap, dear in combinations(sorted([(0, 0, BASELINE), *systems]), 2):
            if dear[0] - cheap[0] > CLOSE_POINTS:
                pairs.append((*keys, cheap[2], dear[2], dear[1] > cheap[1]))
    return pd.DataFrame(pairs, columns=[*KEYS, "cheaper", "dearer", "holds"])


def summary(board: pd.DataFrame) -> pd.DataFrame:
    """Of the telling rows. A simulator that printed no overhead would miss every one of them."""
    rows, pairs = overhead_rows(board), orderings(board)
    telling = rows["telling"]
    counted = {
        "telling rows": telling,
        **{name: telling & (rows["verdict"] == name) for name in (CLOSE, UNDECIDED, MISS)},
        "close by the mean": telling & rows["close"],
        "other rows, which no overhead would score": ~telling,
    }
    table = pd.DataFrame(counted).groupby(rows["paper"]).sum()
    table["orderings"] = pairs.groupby("paper").size()
    table["as published"] = pairs.groupby("paper")["holds"].sum()
    table.loc["all"] = table.sum()
    return table.fillna(0).astype(int).reset_index()


def draw_scoreboard(board: pd.DataFrame, path: Path) -> None:
    rows = overhead_rows(board)
    with column_figure(path, 3.6) as figure:
        axes = figure.subplots()
        for index, (paper, own) in enumerate(rows.groupby("paper")):
            colour = LINE_COLOURS[index % len(LINE_COLOURS)]
            axes.vlines(own["published"], own["low"], own["high"], color=colour, linewidth=0.6)
            marker = MARKERS[index % len(MARKERS)]
            axes.plot(own["published"], own["simulated"], marker, color=colour, label=paper, ms=3)
        values = rows[["published", "simulated"]].to_numpy()
        edges = (min(-10, 1.5 * values.min()), 1.5 * values.max())
        axes.plot(edges, edges, color="black", linewidth=0.6, zorder=0)
        axes.set_xscale("symlog", linthresh=10)
        axes.set_yscale("symlog", linthresh=10)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
        axes.set(xlim=edges, ylim=edges)
        axes.set(xlabel="published overhead or loss, %", ylabel="simulated, %")
        axes.grid()
        figure.legend(loc="outside upper center", ncols=3)
