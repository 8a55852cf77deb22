# SPDX-License-Identifier: BSD-3-Clause
"""Every published figure of several papers beside ours, and whether systems keep their order."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path

import pandas as pd
from scipy.stats import t as student

from trapsim_analysis.comparison import (
    CLOSE_POINTS,
    FROM_OVERHEAD,
    Reproduction,
    as_overhead,
    is_close,
    relation_of,
)
from trapsim_analysis.style import LINE_COLOURS, MARKERS, column_figure

KEYS = ["paper", "figure", "item"]
BASELINE = "the baseline"


def _rows(reproduction: Reproduction) -> Iterator[dict[str, object]]:
    for name, figure in reproduction.paper["figures"].items():
        for variant, items in figure["published"].items():
            simulated = reproduction.simulated(figure, variant)
            for item, published in items.items():
                seeds, relation = simulated.T[item], relation_of(figure, variant, item)
                yield {
                    "paper": reproduction.paper["name"],
                    "figure": figure.get("part_of") or name,
                    "item": item,
                    "variant": variant,
                    "unit": figure["unit"],
                    "relation": relation,
                    "published": published,
                    "simulated": seeds.mean(),
                    "interval": student.ppf(0.975, len(seeds) - 1) * seeds.sem(),
                    "seeds": len(seeds),
                    "close": is_close(published, seeds.mean(), relation, figure["unit"]),
                }


def scoreboard(reproductions: Iterable[Reproduction]) -> pd.DataFrame:
    """A row for each figure but the absolute times. `interval` is half of a 95% one."""
    rows = pd.DataFrame(row for part in reproductions for row in _rows(part))
    return rows[rows["unit"] != "us"].reset_index(drop=True)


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
    rows, pairs = overhead_rows(board).groupby("paper"), orderings(board).groupby("paper")
    table = pd.DataFrame(
        {
            "overhead rows": rows.size(),
            "close": rows["close"].sum(),
            "orderings": pairs.size(),
            "as published": pairs["holds"].sum(),
        }
    )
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
