# SPDX-License-Identifier: BSD-3-Clause
"""What `trapsim reproduce all` adds beside the papers' folders."""

from collections.abc import Sequence
from pathlib import Path

from trapsim.commands.terminal import show, show_table
from trapsim_analysis.comparison import reproductions_of
from trapsim_analysis.manifest import read_manifest
from trapsim_analysis.scoreboard import draw_scoreboard, orderings, scoreboard, summary
from trapsim_analysis.tables import Table


def show_scoreboard(out: Path, papers: Sequence[str]) -> None:
    each = (reproductions_of(out / name, read_manifest(out / name)) for name in papers)
    board = scoreboard(part for parts in each for part in parts.values())
    folder = out / "scoreboard"
    totals = Table("summary", "The scoreboard", summary(board))
    for table in (totals, Table("figures", "", board), Table("orderings", "", orderings(board))):
        table.export(folder)
    draw_scoreboard(board, folder / "overheads")
    show_table(totals.title, totals.columns, totals.rows())
    show(f"\nEvery row and ordering: {folder}")
