# SPDX-License-Identifier: BSD-3-Clause
"""What a report leads with: each overhead, its interval, and its largest causes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from trapsim_analysis.answers import GROUPS, answers, headlines
from trapsim_analysis.clock import on_the_clock
from trapsim_analysis.comparison import CAUSES_NAMED, Reproduction
from trapsim_analysis.measures import MEAN, confidence_interval, matched, mpki
from trapsim_analysis.paper_tables import as_settings
from trapsim_analysis.sections import Finding, Section, described
from trapsim_analysis.sections.cases import (
    case_columns,
    design_of,
    stacks_of,
    without_means_region,
    work_of,
)
from trapsim_analysis.stats import group_titles
from trapsim_analysis.tables import Table
from trapsim_analysis.verdicts import CLOSE, MISS, UNDECIDED, half_interval, is_telling

TITLE = "The answer"
MOST_FINDINGS = 8
LEAST_POINTS = 0.005
POINTS = "Causes are in percentage points, from the difference of the two cycle stacks."


def in_percent(value: float, sign: str = "+") -> str:
    return f"{value:{sign}z,.{2 if abs(value) < 1 else 1}f}"


def _largest(row: "pd.Series[Any]", titles: Mapping[str, str], sign: str = "+") -> str:
    points = row[list(titles)].astype(float)
    largest = points.abs()[points.abs() >= LEAST_POINTS].nlargest(CAUSES_NAMED).index
    return "; ".join(f"{titles[name]} {in_percent(points[name], sign)}" for name in largest)


def _finding(subject: str, row: "pd.Series[Any]", titles: Mapping[str, str]) -> Finding:
    interval = "One seed gives no interval. Run several, as with --seed 1,2,3."
    if row["seeds"] > 1:
        low, high = in_percent(row["low"]), in_percent(row["high"])
        interval = f"95% interval over {row['seeds']} seeds: {low}% to {high}%."
        interval += " It includes zero." * bool(row["low"] <= 0 <= row["high"])
    causes = _largest(row, titles)
    details = [interval, f"Largest causes: {causes}." if causes else "The cycle stacks are alike."]
    time = "elapsed cycles" if "cores" in titles else "cycles"
    return Finding(subject, f"{in_percent(row['value'])}% {time}", details)


def _subject(row: "pd.Series[Any]", table: pd.DataFrame, units: Mapping[str, str]) -> str:
    design = design_of(row, table, units)
    where = (
        "geometric mean across the workloads" if row["workload"] == MEAN else f"on {work_of(row)}"
    )
    key, is_setting, value = row["baseline"].partition("=")
    if is_setting and key in units and not isinstance(row[key], str):
        value = described(pd.Series({key: float(value)}), [key], units).partition("=")[2]
    return f"{design} against {key}{is_setting}{value}, {where}"


def _section(findings: Sequence[Finding], count: int, text: str, tables: list[Table]) -> Section:
    if count > len(findings):
        text += f" These are the first {len(findings)} of {count}. The tables have them all."
    return Section(TITLE, [text], tables=tables, findings=findings)


def _cpi_finding(subject: str, row: "pd.Series[Any]", titles: Mapping[str, str]) -> Finding:
    details = []
    if row["seeds"] > 1:
        low, high = row["low"] / 1000, row["high"] / 1000
        details.append(f"95% interval over {row['seeds']} seeds: {low:.2f} to {high:.2f}.")
    largest = _largest(100 * row[GROUPS] / row["value"], titles, "")
    details.append(f"Largest causes, in % of the cycles: {largest}.")
    return Finding(subject, f"{row['value'] / 1000:.2f} cycles per instruction", details)


def _without_baseline(stats: pd.DataFrame, units: Mapping[str, str]) -> Iterator[Section]:
    if not (causes := [name for name in stats["metric"].unique() if name.startswith("cycles.")]):
        return
    cases, by_cause = case_columns(stats), mpki(on_the_clock(stats), *causes)
    by_seed = by_cause.groupby([*cases, "seed"], sort=False, dropna=False)[["value"]].sum()
    rows = stacks_of(by_cause, stats).merge(confidence_interval(by_seed.reset_index()), on=cases)
    rows = rows[rows["value"] > 0]
    text = "No point here has its baseline beside it, so there is no overhead."
    text += " To compare with one of the values, sweep with --baseline KEY=VALUE." * bool(units)
    each = rows.groupby(["workload", "region"], sort=False)["value"]
    if len(rows) > MOST_FINDINGS and each.size().max() > 2:
        ends = pd.concat([each.idxmin(), each.idxmax()], axis=1).to_numpy()
        rows = rows.loc[pd.unique(ends.ravel())]
        text += " Each region is shown at its fewest and its most cycles per instruction."
    titles = group_titles(stats["metric"].unique())
    findings = [
        _cpi_finding(f"{design_of(row, stats, units)} on {work_of(row)}", row, titles)
        for _, row in rows[:MOST_FINDINGS].iterrows()
    ]
    yield _section(findings, len(rows), text, [])


def answer_sections(views: Sequence[pd.DataFrame], units: Mapping[str, str]) -> Iterator[Section]:
    """Each view is `load`'s table, with its own choice of baselines."""
    each = [answers(stats) for stats in views if matched(stats)["baseline_value"].any()]
    if not each:
        yield from _without_baseline(views[0], units)
        return
    titles, rows = group_titles(views[0]["metric"].unique()), pd.concat(each, ignore_index=True)
    first = pd.concat(map(headlines, each))
    findings = [
        _finding(_subject(row, views[0], units), row, titles)
        for _, row in first[:MOST_FINDINGS].iterrows()
    ]
    frame = rows[[*case_columns(views[0]), "baseline", "value", "low", "high", "seeds"]].assign(
        causes=[_largest(row, titles) for _, row in rows.iterrows()]
    )
    frame = without_means_region(frame).rename(columns={"value": "overhead_pct"})
    title = "Each overhead, with its 95% interval and its largest causes"
    yield _section(findings, len(first), POINTS, [Table("answer", title, frame, is_folded=True)])


def paper_answer_section(reproduction: Reproduction) -> Section:
    """As papers do, it takes the arithmetic mean of the items."""
    findings, baseline = [], reproduction.paper["baseline"]
    for system, items in reproduction.extra_percent.groupby("system", sort=False):
        by_seed = reproduction.overheads.T[system]["mean"].dropna()
        mean, half = by_seed.mean(), half_interval(by_seed)
        spread = {"value": mean, "low": mean - half, "high": mean + half, "seeds": len(by_seed)}
        row = pd.Series({**items.mean(), **spread}, dtype=object)
        subject = f"{system} against {baseline}, mean of the {len(items)} items"
        findings.append(_finding(subject, row, reproduction.group_titles))
    verdicts = Counter(
        row["verdict"]
        for row, _ in reproduction.published_rows()
        if is_telling(row["published"], row["relation"], row["unit"])
    )
    text = f"These are of the paper's first experiment, under its conditions. {POINTS}"
    if judged := verdicts[CLOSE] + verdicts[UNDECIDED] + verdicts[MISS]:
        text += (
            f" Of its {judged} published figures that differ clearly from zero, the simulation "
            f"matches {verdicts[CLOSE] or 'none'}, misses {verdicts[MISS] or 'none'} and leaves "
            f"{verdicts[UNDECIDED] or 'none'} undecided."
        )
    for name, own in reproduction.paper.get("variants", {}).items():
        if name in reproduction.extra_percent.index.unique("system") and own["settings"]:
            text += f" The variant {name} is {own['system']} with {as_settings(own['settings'])}."
    return _section(findings, len(findings), text, [])
