# SPDX-License-Identifier: BSD-3-Clause
"""What the labs share: measuring, plotting, and keeping a student's answers.

TRAPSIM_LABS chooses where the numbers come from:

    live      the simulator. This is the default wherever trapsim can be imported.
    recorded  the files of recorded/, which need only pandas and matplotlib
    short     the simulator for a lab's first measurement, and the files for the rest
    record    the simulator, and the files are written anew
"""

import json
import os
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

MODES = ("live", "recorded", "short", "record")
RECORDED = Path(__file__).resolve().parent / "recorded"
ANSWERS = Path("answers.json")
METRICS = (
    "cycles",
    "cycles.exit",
    "cycles.nested_walk",
    "cycles.system_register",
    "cycles.tlb",
    "cycles.uncached",
    "cycles.walk",
    "exits",
    "huko.transitions",
    "instructions",
    "mbm.bitmap_cache.hits",
    "mbm.bitmap_cache.misses",
    "mbm.events",
    "mbm.writes",
    "secpod.crossings",
    "secpod.updates",
    "tlb.flushes",
    "tlb.l1d.misses",
    "tlb.l2.misses",
    "walk.refs",
    "walks",
)

mode = os.environ.get("TRAPSIM_LABS", "live" if find_spec("trapsim") else "recorded").lower()
_measured: list[str] = []

pd.set_option("display.float_format", "{:,.2f}".format)


def recorded(name: str) -> pd.DataFrame:
    path = RECORDED / f"{name}.csv"
    if not path.is_file():
        raise ValueError(f"nothing is recorded as '{name}'. This measurement needs the simulator.")
    table = pd.read_csv(path, comment="#")
    table.attrs["is_recorded"] = True
    return table


def _simulated(system: Any, workload: str, sweep: dict[str, Any]) -> pd.DataFrame:
    import trapsim

    with tempfile.TemporaryDirectory() as folder:
        stats = trapsim.sweep(system, workload, **sweep, report=False, out=folder)
    keys = ["system", "region", *sweep.get("vary", ())]
    sums = trapsim.totals(stats).groupby([*keys, "metric"], dropna=False, sort=False)["value"]
    table = sums.mean().unstack("metric", sort=False)
    counts = table.reindex(columns=["operations"])["operations"].fillna(1)
    table = table[[name for name in METRICS if name in table]].div(counts, axis=0)
    return table.fillna(0).rename_axis(columns=None).reset_index()


def measure(name: str, system: str | Sequence[str], workload: str, **sweep: Any) -> pd.DataFrame:
    """A row for each system, region and varied value, with each count for one operation.

    The arguments after `name` are those of `trapsim.sweep`. A region that counts no operations is
    one operation.
    """
    if mode not in MODES:
        raise ValueError(f"TRAPSIM_LABS is '{mode}'. Give one of {', '.join(MODES)}.")
    path = RECORDED / f"{name}.csv"
    call = json.dumps([system, workload, sweep])
    heading = f"# Recorded with trapsim, not measured now: {call}\n"
    _measured.append(name)
    if mode == "recorded" or (mode == "short" and len(_measured) > 1):
        table = recorded(name)
        if not path.read_text().startswith(heading):
            raise ValueError(
                f"'{name}' was recorded with other settings. Yours need the simulator."
            )
        print(f"RECORDED RESULTS, from {path.name}: nothing was simulated.")
        return table
    table = _simulated(system, workload, sweep)
    if mode == "record":
        path.write_text(heading + table.to_csv(index=False, float_format="%.9g"))
    return table


def show(table: pd.DataFrame, index: str | list[str], *metrics: str) -> None:
    print(table.set_index(index)[list(metrics)].to_string())


def plot(table: pd.DataFrame, x: str, y: str, lines: str = "system") -> None:
    """Curves over powers of two, or bars if `x` is not a positive number."""
    wide = table.pivot(index=x, columns=lines, values=y)
    _, axes = plt.subplots(figsize=(6, 3), layout="constrained")
    if pd.api.types.is_numeric_dtype(wide.index) and wide.index.min() > 0:
        wide.plot(ax=axes, marker="o")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:,.0f}")
    else:
        wide.plot.bar(ax=axes, rot=0)
    axes.set(
        ylabel=y,
        ylim=(0, 1.1 * wide.max().max()),
        title="recorded" * ("is_recorded" in table.attrs),
    )
    plt.show()


def answer(exercise: str, value: float | str | None) -> None:
    """Keeps it in answers.json, for solutions/check.py. None keeps nothing."""
    if value is None:
        print(f"Exercise {exercise} has no answer yet.")
        return
    given = json.loads(ANSWERS.read_text("utf-8-sig")) if ANSWERS.exists() else {}
    given[exercise] = value if isinstance(value, str) else float(value)
    ANSWERS.write_text(json.dumps(given, indent=1, sort_keys=True) + "\n")
