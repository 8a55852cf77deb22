# SPDX-License-Identifier: BSD-3-Clause
"""`trapsim reproduce`."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from trapsim.commands.run import warn_of_oddities
from trapsim.config.paper import Paper, points_of
from trapsim.config.point import Point
from trapsim.results.csv_files import write_csv
from trapsim.results.folder import result_folder
from trapsim.results.manifest import manifest_of, write_manifest
from trapsim.results.stats import write_stats
from trapsim.simulate import Run, failure, simulate
from trapsim.terminal import note, show, show_table
from trapsim_analysis.breakdowns import breakdown_tables
from trapsim_analysis.comparison import COLUMNS, Reproduction, is_close, reproductions_of, shown_as
from trapsim_analysis.paper_tables import (
    context_tables,
    figure_tables,
    method_texts,
    monitoring_tables,
    named,
    stack_tables,
)
from trapsim_analysis.report import PAGE, write_report
from trapsim_analysis.tables import Table

BAR_WIDTH = 40
LINE_WIDTH = 78
CHART_HEADINGS = {"slowdown": "times", "relative": "relative", "per_second": "a second"}


@dataclass
class _Plan:
    points: list[Point] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    # By experiment, what the manifest adds to the paper's file.
    records: dict[str, dict[str, Any]] = field(default_factory=dict)


def _plan(paper: Paper, quick: bool) -> _Plan:
    """A point that several experiments need runs once."""
    plan = _Plan()
    for name, experiment in paper.all_experiments.items():
        scale = experiment.quick if quick else experiment.full
        points = points_of(paper, experiment, scale)
        several = len({point.workload.name for point in points}) > 1
        for point in points:
            if point not in plan.points:
                workload = f"{point.workload.name}-" if several else ""
                plan.points.append(point)
                plan.folders.append(named(name, f"{workload}{point.system.name}-seed{point.seed}"))
        settings = "".join(f", {key}={value}" for key, value in scale.settings.items())
        workloads = ", ".join(experiment.workloads) + " in one boot" * experiment.share_boot
        left_out = "".join(f". This scale leaves out {system}" for system in scale.leaves_out)
        plan.records[name] = {
            "method": (
                f"Workload {workloads}{settings}, on {points[0].machine.name}. "
                f"{experiment.stand_in}{left_out}"
            ),
            "points": [plan.points.index(point) for point in points],
        }
    return plan


def _report_progress(run: Run) -> None:
    note(f"{run.point.workload.name} on {run.point.system.name}, seed {run.point.seed}: done")
    warn_of_oddities(run)
    if run.outcome.alarms:
        reason = "it raised an alarm, so it may not have done the work that its baseline did."
        raise failure(run.point, run.folder, reason)


def _chart(rows: pd.DataFrame) -> Iterator[list[str]]:
    scale = BAR_WIDTH / max(rows["published"].max(), rows["simulated"].max(), 1)
    for row in rows.to_dict("records"):
        published, simulated = row["published"], row["simulated"]
        close = is_close(published, simulated, row["relation"], row["unit"])
        bound = "< " if row["relation"] == "<" else ""
        bars = (
            f"{mark * round(max(0, value) * scale)} {sign}{shown_as(value, row['unit'])}".strip()
            for mark, sign, value in (("#", "", simulated), ("-", bound, published))
        )
        yield [row["item"], "\n".join(bars), "close" if close else "miss"]


def _show_table(table: Table) -> None:
    columns = ["\n".join(name.rsplit(" ", 1)) for name in table.columns]
    title = textwrap.fill(table.title, LINE_WIDTH)
    show_table(title, columns, table.rows(), text_columns=table.numeric.index(True))


def _show(experiment: str, reproduction: Reproduction) -> None:
    for text in method_texts(reproduction):
        show(f"\n{textwrap.fill(text.removesuffix('.'), LINE_WIDTH)}.")
    for table in figure_tables(reproduction):
        _show_table(table)
    figures = reproduction.paper["figures"]
    titles = {(f["part_of"] or name, f["unit"]): f["title"] for name, f in figures.items()}
    compared = reproduction.comparison().query("unit != 'us'")
    for (figure, unit, variant), rows in compared.groupby(
        ["figure", "unit", "variant"], sort=False
    ):
        title = f"{titles[figure, unit]}: {variant} (# simulated, - published)"
        heading = CHART_HEADINGS.get(str(unit), "%")
        show_table(title, ["item", heading, ""], _chart(rows), text_columns=3)
    # The cost of monitoring says more than its cycle stacks, which the report has.
    costs = list(monitoring_tables(experiment, reproduction))
    contexts = list(context_tables(experiment, reproduction))
    for table in costs or [*stack_tables(experiment, reproduction), *contexts]:
        _show_table(table)


def _reproduce_into(folder: Path, paper: Paper, plan: _Plan) -> Mapping[str, Reproduction]:
    note(f"Simulating {len(plan.points)} runs")
    places = [folder / "runs" / name for name in plan.folders]
    runs = simulate(list(zip(plan.points, places, strict=True)), on_done=_report_progress)
    record = paper.model_dump(mode="json") | plan.records[""]
    for name, experiment in record["experiments"].items():
        experiment |= plan.records[name]
    manifest = manifest_of(folder, runs, {"paper": record})
    write_stats(folder, runs)

    reproductions = reproductions_of(folder, manifest)
    rows = pd.concat([part.comparison() for part in reproductions.values()])
    write_csv(folder / "comparison.csv", COLUMNS, rows.itertuples(index=False))
    write_report(folder, manifest)
    write_manifest(folder, manifest)
    return reproductions


def reproduce(paper: Paper, quick: bool, out: Path, force: bool) -> None:
    plan = _plan(paper, quick)
    with result_folder(out, force) as folder:
        reproductions = _reproduce_into(folder, paper, plan)
    show(f"\n{paper.title}")
    for name, reproduction in reproductions.items():
        _show(name, reproduction)
    for table in breakdown_tables(reproductions):
        _show_table(table)
    titles = reproductions[""].group_titles
    legend = "; ".join(f"{group}: {title}" for group, title in titles.items())
    show(f"\n{textwrap.fill(legend, LINE_WIDTH)}.")
    if len({point.seed for point in plan.points}) == 1:
        show("\nThis is one seed. Another can move an overhead by a few points.")
    show(f"\nResults, with {PAGE}, its figures and tables/: {out}")
