# SPDX-License-Identifier: BSD-3-Clause
"""What an interval does not cover: the machine's measured error, and its assumed parameters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trapsim_analysis.answers import headlines
from trapsim_analysis.assumptions import END, ranked, read_trials
from trapsim_analysis.builds import listed
from trapsim_analysis.figures import draw_tornado
from trapsim_analysis.folder import SENSITIVITY
from trapsim_analysis.hardware import KINDS
from trapsim_analysis.measures import matched
from trapsim_analysis.sections import Picture, Section, described, split, telling
from trapsim_analysis.sections.answer import MOST_FINDINGS, in_percent
from trapsim_analysis.tables import Table

PARAMETERS_NAMED, PARAMETERS_DRAWN = 3, 10
SCOPE = (
    "An interval covers the placement of the kernel's code, of files, of pages and of timer "
    "ticks, after a fresh boot. It does not cover the model's error against hardware, or the "
    "parameters that a machine file assumes."
)
COMPARED = {"benchmarks": "measurement{}", "differences": "difference{} between measurements"}

Points = Sequence[Mapping[str, Any]]


def _sentence(own: Mapping[str, Any], compared: str) -> str:
    count, kind = own["rows"], own.get("kind", "microbenchmarks")
    errors = f"the mean error was {own['mean_pct']:.1f}% and the worst {own['worst_pct']:.1f}%"
    errors = errors if count > 1 else f"the error was {own['mean_pct']:.1f}%"
    if compared == "benchmarks" and own.get("too_slow") in (0, count):
        errors += f". The model was {'always ' * (count > 1)}too "
        errors += "slow" if own["too_slow"] else "fast"
    what = COMPARED[compared].format("s" * (count != 1))
    return f"For {kind}, on {count} {what} from {own['platform']}, {errors}."


def _measured(measured: Mapping[str, Any]) -> Iterator[str]:
    for compared in COMPARED:
        if measured[compared]:
            yield " ".join(_sentence(own, compared) for own in measured[compared])
    kinds = {own.get("kind") for own in measured["benchmarks"]}
    if None not in kinds and (lacking := [kind for kind in KINDS if kind not in kinds]):
        yield f"These were not validated, so their error is unknown: {', '.join(lacking)}."


def _error(name: str, record: Mapping[str, Any], points: Points) -> Iterator[str]:
    shipped, measured = record["shipped"], record["measured"]
    if not measured or not any(measured[compared] for compared in COMPARED):
        yield f"No measurement against hardware is recorded for {name}, so its error is unknown."
        return
    start = f"The machine {shipped} was compared with real hardware."
    if changed := sorted({key for point in points for key in point["trust"]["changed"]}):
        start = (
            f"Points here differ from the shipped {shipped} in {listed(changed)}, and no hardware "
            f"was measured with those changes. These errors are of {shipped} as it is shipped."
        )
    first, *rest = _measured(measured)
    yield from (f"{start} {first}", *rest)


def _errors(manifest: Mapping[str, Any]) -> Iterator[str]:
    by_machine = defaultdict(list)
    for point in manifest["points"]:
        if point.get("trust") and point.get("backend", manifest.get("backend")) != "gem5":
            by_machine[point["trust"]["machine"]].append(point)
    for name, points in by_machine.items():
        yield from _error(name, manifest["machines"][name], points)
    if any(point.get("backend", manifest.get("backend")) == "gem5" for point in manifest["points"]):
        yield "The gem5 backend has not been compared with hardware, so its error is unknown."
    if not all(point.get("trust") for point in manifest["points"]):
        yield (
            "Points here come from a release that recorded neither the machine's error nor its "
            "assumptions. Run them again to get both."
        )


def _assumed(manifest: Mapping[str, Any]) -> pd.DataFrame:
    varied = (manifest.get("sweep") or {}).get("varied", ())
    trusts = filter(None, (point.get("trust") for point in manifest["points"]))
    rows = []
    for machine, name in dict.fromkeys((t["machine"], n) for t in trusts for n in t["assumed"]):
        if name not in varied:
            own = manifest["machines"][machine]["assumptions"][name]
            are_numbers = all(end[:1].isdigit() for end in own["ends"])
            ends = (" to " if are_numbers else " or ").join(own["ends"]) or "none stated"
            rows.append((machine, name, own["value"], ends, own["inherited_from"], not own["ends"]))
    columns = ["machine", "parameter", "value", "range", "inherited from", "lacks_range"]
    return pd.DataFrame(rows, columns=columns).sort_values(["lacks_range", "parameter"])


def _cases(ranks: pd.DataFrame, units: Mapping[str, str]) -> Iterator[tuple[str, pd.DataFrame]]:
    first = headlines(ranks)
    columns = ["system", *telling(first, ["workload", "region"]), *units]
    for rows in split(first, columns):
        yield described(rows.iloc[0], columns, units), rows


def _leaning(name: str, rows: pd.DataFrame) -> str:
    parts = []
    for row in rows[:PARAMETERS_NAMED].to_dict("records"):
        ends = (end for end in ("from", "to") if pd.notna(row[f"at_{end}"]))
        moves = " and ".join(f"{in_percent(row[f'at_{end}'])}% at {row[end]}" for end in ends)
        parts.append(f"{row['parameter']} ({moves})")
    usual = in_percent(rows["overhead_pct"].iloc[0])
    start = f"The overhead of {name} is {usual}% on the first seed."
    return f"{start} It depends most on {', '.join(parts)}."


def _ranking(
    folder: Path, stats: pd.DataFrame, units: Mapping[str, str]
) -> tuple[list[str], list[Picture], list[Table]]:
    trials = read_trials(folder)
    ranks, texts, pictures, tables = ranked(stats, trials), [], [], []
    if len(ranks):
        for name, rows in _cases(ranks, units):
            texts.append(_leaning(name, rows))
            draw = partial(draw_tornado, rows[:PARAMETERS_DRAWN], "overhead (%)", name)
            caption = f"{name}: the assumed parameters that move the overhead most, one at a time."
            pictures.append(Picture(f"sensitivity {name}", caption, draw))
        title = "Overheads at each range's ends. The shift is the larger move, in percentage points"
        tables.append(Table("sensitivity", title, ranks, is_folded=True))
    texts = texts[:MOST_FINDINGS]
    if len(lost := trials.loc[trials["error"] != "", ["point", *END, "error"]]):
        texts.append(f"Ends of ranges that could not be run, and are in no ranking: {len(lost)}.")
        tables.append(Table("sensitivity-failed", "Ends that could not be run", lost))
    return texts, pictures, tables


def trust_section(
    folder: Path, manifest: Mapping[str, Any], stats: pd.DataFrame, units: Mapping[str, str]
) -> Section:
    texts, assumed, command = [SCOPE, *_errors(manifest)], _assumed(manifest), ""
    if shared := sum(bool(point.get("rode")) for point in manifest["points"]):
        texts.append(
            f"Points that were timed on another point's execution: {shared}. The table of points "
            "marks them. Their cycles may differ by up to 1% from those of a separate simulation. "
            "Where only the bus monitor differs, all other counts are that other point's."
        )
    pictures: list[Picture] = []
    tables: list[Table] = []
    lacking = int(assumed.pop("lacks_range").sum())
    if len(assumed):
        texts.append(
            f"Assumed parameters that can affect these points: {len(assumed)}. Those with a "
            f"stated range: {len(assumed) - lacking}."
        )
        tables.append(Table("assumed", "The assumed parameters", assumed, is_folded=True))
    if (folder / SENSITIVITY).exists():
        said, pictures, ranks = _ranking(folder, stats, units)
        texts, tables = texts + said, ranks + tables
    elif len(assumed) > lacking:
        command = (manifest.get("sweep") or {}).get("command", "")
        if command and len(matched(stats)):
            texts.append("This command ranks those by how far they move the overhead:")
            command += " --sensitivity"
        else:
            texts.append("To rank those, sweep a system and its baseline with --sensitivity.")
            command = ""
    return Section("How far to trust it", texts, pictures, tables, command=command)
