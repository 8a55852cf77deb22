# SPDX-License-Identifier: BSD-3-Clause
"""What moves a paper's rows: each habit of its kernel, and each trial. All of the first seed."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import pandas as pd

from trapsim_analysis.comparison import FROM_OVERHEAD, Reproduction, shown_as
from trapsim_analysis.style import COLOURS, Target, column_figure, wrapped
from trapsim_analysis.verdicts import MISS, as_overhead, tolerance

UNKNOWN = "unknown"
# A change explains a miss if it makes up at least this much of it.
LEAST_SHARE = 1 / 3


def _name(row: dict[str, object]) -> str:
    return f"{row['item']}, {row['variant']}"


def _moves(reproduction: Reproduction) -> Iterator[dict[str, object]]:
    if not reproduction.steps:
        return
    for row, figure in reproduction.published_rows():
        unit, parts = row["unit"], (reproduction, *reproduction.steps.values())
        if unit not in FROM_OVERHEAD:
            continue
        then, now = (as_overhead(row[key], unit) for key in ("simulated", "today"))
        is_clear = (
            not abs(row["today"] - row["simulated"]) <= row["interval"] + row["today_interval"]
        )
        if is_clear and abs(now - then) > tolerance(then):
            firsts = (part.by_seed(figure, row["variant"], row["item"]).iloc[0] for part in parts)
            steps = (b - a for a, b in pairwise(as_overhead(first, unit) for first in firsts))
            yield {"row": _name(row), **dict(zip(reproduction.steps, steps, strict=True))}


def habit_moves(reproductions: Iterable[Reproduction]) -> pd.DataFrame:
    """For each row that is clearly another on today's Linux: the points that each habit makes."""
    return pd.DataFrame(row for part in reproductions for row in _moves(part))


def draw_habit_moves(moves: pd.DataFrame, to: Target) -> None:
    habits = list(moves.columns[1:])
    with column_figure(
        to, 0.8 + 0.13 * len(habits) + len(moves) * (0.08 + 0.11 * len(habits))
    ) as figure:
        axes, height = figure.subplots(), 0.8 / len(habits)
        for index, habit in enumerate(habits):
            places = [row - 0.4 + (index + 0.5) * height for row in range(len(moves))]
            label = f'undoing "{habit}"'
            bars = axes.barh(places, moves[habit], height, color=COLOURS[index], label=label)
            axes.bar_label(bars, fmt="{:+z.0f}", fontsize=6, padding=2)
        axes.set_yticks(range(len(moves)), [wrapped(name, 24, 2) for name in moves["row"]])
        axes.set_ylim(len(moves) - 0.5, -0.5)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.use_sticky_edges = False
        axes.margins(x=0.15)
        axes.grid(axis="x")
        figure.supxlabel("change in the overhead (percentage points)", fontsize="medium")
        figure.legend(loc="outside upper center", ncols=1, labelspacing=0.2)


def _explanations(reproduction: Reproduction) -> Iterator[dict[str, object]]:
    for row, figure in reproduction.published_rows():
        unit, keys = row["unit"], (figure, row["variant"], row["item"])
        if row["verdict"] != MISS:
            continue
        first = reproduction.by_seed(*keys).iloc[0]
        gap = as_overhead(row["published"], unit) - as_overhead(first, unit)
        tried = {change: part.by_seed(*keys) for change, part in reproduction.trials.items()}
        causes = [
            f"{change}: {shown_as(own.iloc[0], unit)}"
            for change, own in tried.items()
            if len(own)
            and abs(own.iloc[0] - first) > row["interval"]
            and (as_overhead(own.iloc[0], unit) - as_overhead(first, unit)) / gap >= LEAST_SHARE
        ]
        yield {
            "figure": row["figure"],
            "row": _name(row),
            "what moves it towards the paper's": "; ".join(causes) or UNKNOWN,
            "published": row["published"],
            "ours": first,
        }


def explained_misses(reproductions: Iterable[Reproduction]) -> pd.DataFrame:
    """Each miss, with the trials that make up a third of it and move it past its interval."""
    return pd.DataFrame(row for part in reproductions for row in _explanations(part))
