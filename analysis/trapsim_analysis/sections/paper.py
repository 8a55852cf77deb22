# SPDX-License-Identifier: BSD-3-Clause
"""A reproduction: the paper beside the simulation."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trapsim_analysis.breakdowns import breakdown_tables
from trapsim_analysis.causes import draw_habit_moves, habit_moves
from trapsim_analysis.comparison import COLUMNS, Reproduction, reproductions_of
from trapsim_analysis.figures import draw_comparison, draw_cycle_stacks, draw_figure
from trapsim_analysis.loading import read_table
from trapsim_analysis.paper_tables import (
    context_tables,
    figure_tables,
    method_texts,
    monitoring_tables,
    named,
    platform_table,
    short_title,
    stack_tables,
    unit_label,
)
from trapsim_analysis.scoreboard import advice_on_misses, verdict_tables
from trapsim_analysis.sections import Picture, Section
from trapsim_analysis.sections.answer import paper_answer_section
from trapsim_analysis.sections.cores import core_sections
from trapsim_analysis.sections.explanation import explanation_tables
from trapsim_analysis.sections.summary import notes_on_base_loops
from trapsim_analysis.sections.trust import trust_section
from trapsim_analysis.stats import without_base_loops
from trapsim_analysis.tables import Table

# By unit, the one picture of the figures that do not list their items.
PICTURES = {
    "overhead_pct": "overheads",
    "share_pct": "shares",
    "loss_pct": "losses",
    "slowdown": "slowdowns",
    "relative": "relative",
    "per_second": "rates",
}


def _pictures(experiment: str, reproduction: Reproduction) -> Iterator[Picture]:
    seeds = reproduction.overheads.shape[1]
    spread = f"Error bars are 95% intervals over {seeds} seeds." if seeds > 1 else "One seed."
    figures = reproduction.paper["figures"]
    for name, figure in figures.items():
        if figure.get("items"):
            draw = partial(draw_figure, reproduction, figure, unit_label(figure, reproduction))
            yield Picture(name, f"{figure['title']}. {spread}", draw)
    for unit, figure in {f["unit"]: f for f in figures.values() if not f.get("items")}.items():
        if unit in PICTURES:
            draw = partial(draw_comparison, reproduction, unit, unit_label(figure, reproduction))
            yield Picture(named(experiment, PICTURES[unit]), f"{figure['title']}. {spread}", draw)
    draw = partial(draw_cycle_stacks, reproduction)
    yield Picture(named(experiment, "cycle-stacks"), "The extra cycles by cause.", draw)


def _verdict_section(reproductions: Mapping[str, Reproduction]) -> Section:
    moves, pictures = habit_moves(reproductions.values()), []
    if len(moves):
        caption = (
            "How the simulated overhead changes from the paper's conditions to today's Linux, as "
            "each behaviour of the older kernel ends. First seed."
        )
        pictures.append(Picture("habits", caption, partial(draw_habit_moves, moves)))
    text = "Each system is compared with the run of its baseline that has the same seed."
    texts, tables = [text, *advice_on_misses(reproductions)], list(verdict_tables(reproductions))
    return Section("The paper beside the simulation", texts, pictures, tables)


def paper_sections(
    folder: Path, manifest: Mapping[str, Any], stats: pd.DataFrame
) -> Iterator[Section]:
    reproductions = reproductions_of(folder, manifest)
    yield paper_answer_section(reproductions[""])
    yield trust_section(folder, manifest, stats, {})
    yield _verdict_section(reproductions)
    if facts := manifest["paper"].get("platform"):
        yield Section("The paper's platform", tables=[platform_table(facts)])
    for name, reproduction in reproductions.items():
        paper = reproduction.paper
        rows = stats[stats["point"].isin(paper.get("points", stats["point"]))]
        tables = [
            *figure_tables(reproduction),
            *monitoring_tables(name, reproduction),
            *stack_tables(name, reproduction),
            *context_tables(name, reproduction),
            *explanation_tables(folder, rows.assign(baseline=paper["baseline"]), name),
        ]
        figures = paper["figures"].values()
        titles = (short_title(each) if len(figures) > 2 else each["title"] for each in figures)
        title = "; ".join(dict.fromkeys(titles)) or name
        texts, pictures = method_texts(reproduction), list(_pictures(name, reproduction))
        yield Section(
            title,
            [*texts, *notes_on_base_loops(rows)],
            pictures,
            tables,
            most_pictures=len(pictures),
        )
        # Most cores of a paper's machine idle, which is not worth a figure.
        by_core = core_sections(without_base_loops(rows), {})
        yield from (replace(section, pictures=()) for section in by_core)

    if breakdowns := list(breakdown_tables(reproductions)):
        yield Section("What the cost is made of", tables=breakdowns)

    rows = read_table(folder / "comparison.csv", COLUMNS).drop(columns="paper")
    for column in {"published", "simulated", "interval", "today", "today_interval"} & {*rows}:
        rows[column] = pd.to_numeric(rows[column], errors="coerce")
    rows["note"] = rows.pop("note")  # It is the widest, so it goes last.
    texts = ["A row is close within a quarter of the published overhead, or 2 percentage points."]
    if (rows["relation"] == "<").any():
        texts.append("So is one under an upper bound. A slowdown counts by its overhead.")
    if (rows["unit"] == "relative").any():
        texts.append("A relative performance counts by its overhead: 0.8 is 25% more time.")
    yield Section(
        "Every published figure",
        texts,
        tables=[Table("comparison", "The paper beside the simulation", rows, is_folded=True)],
    )
