# SPDX-License-Identifier: BSD-3-Clause
"""Printing. Nothing that is printed is read as markup, or may hold a control character."""

import re
import shutil
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
PIPED_WIDTH = 160


def plain(text: str) -> str:
    return CONTROL.sub("?", text.replace("\r\n", "\n"))


def note(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    print(plain(text), flush=True)


def show_table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """Columns after the first `text_columns` hold numbers, and are aligned right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, column in enumerate(columns):
        table.add_column(
            plain(column), justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(plain(cell) for cell in row))
    width = shutil.get_terminal_size((PIPED_WIDTH, 0)).columns
    if title:
        show(f"\n{title}")
    console = Console(markup=False, emoji=False, highlight=False, width=width)
    if console.measure(table, options=console.options.update_width(10 * width)).maximum > width:
        table.padding = 0  # numbers are better close together than folded
    console.print(table)
