# SPDX-License-Identifier: BSD-3-Clause
"""Each shipped machine's errors against hardware: a page, and the file that reports quote."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from trapsim.commands.validate import validate
from trapsim.config import files
from trapsim.config.machine import load_machine
from trapsim.recording.page import Origin, write_page
from trapsim.results.trust import ERRORS
from trapsim.validation.comparison import SEEDS
from trapsim.validation.public import platforms
from trapsim_analysis import hardware
from trapsim_analysis.manifest import MANIFEST


def _error(kind: str, rows: pd.DataFrame) -> dict[str, Any]:
    errors = rows["error_pct"]
    is_slow = (errors > 0) != (rows["unit"] == "MB/s")
    return {
        "kind": kind,
        "platform": ", ".join(rows["platform"].unique()),
        "rows": len(rows),
        "too_slow": int(is_slow.sum()),
        "mean_pct": round(float(errors.abs().mean()), 1),
        "worst_pct": round(float(errors.abs().max()), 1),
    }


def _errors(rows: pd.DataFrame) -> dict[str, Any]:
    """Of one machine. A row that set a parameter agrees by construction, and is left out."""
    kind_of = {(each.name, row.item): row.kind for each in platforms() for row in each.rows}
    items = rows["item"].str.replace(r"^What .*? adds?: ", "", regex=True)
    rows = rows.assign(kind=[kind_of[key] for key in zip(rows["platform"], items, strict=True)])
    return {
        key: [
            _error(kind, own)
            for kind in hardware.KINDS
            if len(own := rows[(rows["use"] == use) & (rows["kind"] == kind)])
        ]
        for key, use in (("benchmarks", "judges"), ("differences", "difference"))
    }


def record_machines(work: Path, names: Iterable[str]) -> list[Origin]:
    origins, parts, errors = [], [], {}
    for name in names:
        if not ((out := work / f"validate-{name}") / MANIFEST).exists():
            validate([load_machine(name)], {}, None, out, False, float("inf"))
        origins.append(Origin.of("./sim validate", out))
        parts.append(hardware.read_rows(out))
        errors[name] = {"commit": origins[-1].commit, **_errors(parts[-1])}
    (work / ERRORS.name).write_text(json.dumps(errors, indent=1) + "\n")
    *each, summary = hardware.tables_of(pd.concat(parts))
    text = (
        f"A row is the mean of {len(SEEDS)} seeds, and '± 95%' is half of its error's interval, in "
        "percentage points. A platform's mean is of absolute errors, and leaves out the rows that "
        "set a parameter."
    )
    if absent := [f"`{name}`" for name in files.shipped("machine") if name not in errors]:
        text += f" There is no measurement of {', '.join(absent)}."
    write_page(work, "validation", "Errors against hardware", origins[0], [text, summary, *each])
    return origins


def record_validation(work: Path) -> list[Origin]:
    return record_machines(work, sorted({platform.machine for platform in platforms()}))
