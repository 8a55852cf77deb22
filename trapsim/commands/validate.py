# SPDX-License-Identifier: BSD-3-Clause
"""`trapsim validate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from trapsim.build.targets import ensure_for
from trapsim.config.machine import Machine
from trapsim.errors import InputError
from trapsim.results.csv_files import write_csv
from trapsim.results.folder import result_folder
from trapsim.results.manifest import manifest_of, write_manifest
from trapsim.results.stats import write_stats
from trapsim.simulate import simulate
from trapsim.terminal import note, show, show_table
from trapsim.validation import measuring
from trapsim_analysis.tables import Table

TARGET = "validation-programs"


def _program(machine: Machine) -> Path:
    return ensure_for(machine.isa, TARGET)[TARGET] / measuring.PROGRAM


def with_errors(rows: Sequence[measuring.Row]) -> pd.DataFrame:
    table = pd.DataFrame(rows).astype(dict.fromkeys(("documented", "like_host", "host"), float))

    def error(own: str, truth: str) -> "pd.Series[float]":
        return 100 * (table[own] / table[truth].where(table[truth] > 0) - 1)

    table.insert(5, "error_pct", error("simulated", "documented"))
    return table.assign(host_error_pct=error("like_host", "host"))


def _show(name: str, rows: pd.DataFrame) -> None:
    like_host = "kvm" if measuring.host_is_virtual() else "native"
    headings = {"error_pct": "error, %", "like_host": like_host, "host_error_pct": "its error, %"}
    shown = rows.drop(columns="machine").dropna(axis=1, how="all").rename(columns=headings)
    table = Table("", f"{name}, in cycles", shown, digits=2)
    show_table(table.title, table.columns, table.rows(), text_columns=2)
    timed = rows[rows["method"] == "timed"]
    for column, truth in (("error_pct", "the machine's file"), ("host_error_pct", "this host")):
        if count := (errors := timed[column].abs()).count():
            show(f"Mean error of {count} timed rows against {truth}: {errors.mean():.1f}%")


def validate(
    machines: Sequence[Machine],
    settings: Mapping[str, object],
    with_host: bool,
    out: Path,
    force: bool,
    timeout: float,
) -> None:
    if len({machine.name for machine in machines}) != len(machines):
        raise InputError("two of the machines have the same name. Keep one, or rename its file.")
    for machine in machines:
        measuring.points_of(machine, settings, None)
        if with_host:
            measuring.require_host_like(machine)
    plans = [measuring.points_of(machine, settings, _program(machine)) for machine in machines]
    with result_folder(out, force) as folder:
        # Before the simulations, which would disturb it.
        hosts = [
            measuring.on_host(plan[0], _program(plan[0].machine)) if with_host else None
            for plan in plans
        ]
        points = [point for plan in plans for point in plan]
        note(f"Simulating {len(points)} runs")
        places = [(point, folder / "runs" / str(index)) for index, point in enumerate(points)]
        runs = simulate(places, timeout=timeout)
        rows: list[measuring.Row] = []
        for machine, host in zip(machines, hosts, strict=True):
            rows += measuring.rows_of([run for run in runs if run.point.machine is machine], host)
        table = with_errors(rows)
        cells = table.round(4).astype(object).where(table.notna(), "")
        write_csv(folder / "validation.csv", list(table.columns), cells.itertuples(index=False))
        write_stats(folder, runs)
        write_manifest(folder, manifest_of(folder, runs))
    for name, own in table.groupby("machine", sort=False):
        _show(str(name), own)
    show(f"\nResults, with validation.csv: {out}")
