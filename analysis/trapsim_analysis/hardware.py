# SPDX-License-Identifier: BSD-3-Clause
"""The simulator beside real hardware, from a result of `validate`."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from trapsim_analysis.loading import read_table
from trapsim_analysis.tables import Table

FILE, OWN_FILE = "hardware.csv", "validation.csv"
NAMES = ("machine", "platform", "item", "system", "use", "unit")
NUMBERS = ("real", "simulated", "error_pct")
MARGIN = "margin_pct"
FAR_PCT = 30
USES = {"sets": "calibration", "judges": "validation"}
# What a microbenchmark can time. Agreement on one of these says nothing of the others.
MEMORY, KERNEL, EXITS, IPIS = KINDS = ("memory accesses", "kernel operations", "VM exits", "IPIs")


def read_rows(folder: Path) -> pd.DataFrame:
    """The margin is NaN where there was one seed."""
    rows = read_table(folder / FILE, NAMES, NUMBERS)
    margins = rows.reindex(columns=[MARGIN])[MARGIN]
    return rows.assign(**{MARGIN: pd.to_numeric(margins, errors="coerce")})


def summary_of(rows: pd.DataFrame) -> pd.DataFrame:
    """The mean errors are of absolute values."""
    lines = []
    for (machine, platform), own in rows.groupby(["machine", "platform"], sort=False):
        judged = own.loc[own["use"] == "judges", "error_pct"].abs()
        differences = own.loc[own["use"] == "difference", "error_pct"].abs()
        lines.append(
            {
                "machine": machine,
                "platform": platform,
                "judging rows": len(judged),
                "mean error, %": judged.mean(),
                "worst, %": judged.max(),
                f"over {FAR_PCT}%": (judged > FAR_PCT).sum(),
                "differences": len(differences) or float("nan"),
                "their mean error, %": differences.mean(),
            }
        )
    return pd.DataFrame(lines).dropna(axis=1, how="all")


def tables_of(rows: pd.DataFrame) -> Iterator[Table]:
    for (machine, platform), own in rows.groupby(["machine", "platform"], sort=False):
        shown = own.drop(columns=["machine", "platform"]).dropna(axis=1, how="all")
        shown["use"] = shown["use"].replace(USES)
        shown = shown.rename(columns={"error_pct": "error, %", MARGIN: "± 95%"})
        yield Table(f"{machine} {platform}", f"{machine} beside {platform}", shown, digits=3)
    if len(rows):
        yield Table("errors", "Errors against hardware", summary_of(rows), digits=1)
