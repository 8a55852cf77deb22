# SPDX-License-Identifier: BSD-3-Clause
"""A table of results, and its forms as CSV, Markdown and LaTeX. Text stays text in each."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pandas.api.types import is_integer_dtype, is_numeric_dtype

from trapsim_analysis.folder import as_cell

UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$!#]")
LATEX_NAMES = {
    "\\": "backslash",
    "~": "asciitilde",
    "^": "asciicircum",
    "<": "less",
    ">": "greater",
    "|": "bar",
}
LATEX = str.maketrans(
    {character: rf"\text{name}{{}}" for character, name in LATEX_NAMES.items()}
    | {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, these two would be taken as arguments of the \\ before it.
    | {character: f"{{{character}}}" for character in "[*"}
)
LARGE = 1000
# What a person reads for these columns. Programs read the CSV files, which keep the names.
HEADINGS = {
    "rode": "shared execution",
    "judging rows": "validation rows",
    "its conditions": "simulated, paper's conditions",
    "cheaper": "faster",
    "dearer": "slower",
    "telling rows": "non-trivial rows",
    "other rows, which no overhead would score": "rows that zero overhead would match",
}


def printable(text: str) -> str:
    return UNPRINTABLE.sub("?", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    frame: pd.DataFrame
    digits: int = 2
    # Whether the page shows only its title at first, however short it is.
    is_folded: bool = False

    @property
    def columns(self) -> list[str]:
        return [HEADINGS.get(name, one_line(str(name))) for name in self.frame.columns]

    @property
    def numeric(self) -> list[bool]:
        return [is_numeric_dtype(kind) for kind in self.frame.dtypes]

    def rows(self, most: int | None = None) -> Iterator[list[str]]:
        """As they are shown. A column of whole numbers has no decimals, nor has a large number."""
        columns = []
        for (_, column), is_numeric in zip(self.frame.items(), self.numeric, strict=True):
            if is_numeric:
                is_whole = column.any() and (column.dropna() % 1 == 0).all()
                digits = 0 if is_whole or is_integer_dtype(column) else self.digits
                columns.append([_number(value, digits) for value in column[:most]])
            else:
                columns.append(["" if pd.isna(v) else one_line(str(v)) for v in column[:most]])
        return map(list, zip(*columns, strict=True))

    def csv(self) -> str:
        safe = self.frame.map(as_cell).rename(columns=lambda name: str(as_cell(name)))
        return safe.to_csv(index=False, lineterminator="\n", float_format="%.15g")

    def markdown(self) -> str:
        header, *body = (
            [MARKDOWN_SPECIAL.sub(r"\\\g<0>", cell) for cell in row]
            for row in (self.columns, *self.rows())
        )
        rule = ["--:" if is_numeric else "---" for is_numeric in self.numeric]
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *body))

    def latex(self) -> str:
        """A tabular, for the package booktabs."""
        header, *body = (
            " & ".join(cell.translate(LATEX) for cell in row) + r" \\"
            for row in (self.columns, *self.rows())
        )
        align = "".join("r" if is_numeric else "l" for is_numeric in self.numeric)
        lines = [rf"\begin{{tabular}}{{{align}}}", r"\toprule", header, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])

    def export(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for suffix, text in (("csv", self.csv()), ("md", self.markdown()), ("tex", self.latex())):
            (folder / f"{self.name}.{suffix}").write_text(text, "utf-8", errors="replace")


def _number(value: float, digits: int) -> str:
    return "" if math.isnan(value) else f"{value:z,.{0 if abs(value) >= LARGE else digits}f}"
