# SPDX-License-Identifier: BSD-3-Clause
"""What each case cost, whether or not it has a baseline."""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from trapsim_analysis.builds import listed
from trapsim_analysis.clock import PLACE, on_the_clock, time_metric
from trapsim_analysis.explanation import read_profile
from trapsim_analysis.figures import draw_stacks
from trapsim_analysis.measures import confidence_interval, matched, mpki, overhead, totals
from trapsim_analysis.sections import Picture, Section
from trapsim_analysis.sections.cases import bar_panels, case_columns, stacks_of
from trapsim_analysis.sections.explanation import FUNCTIONS_SHOWN
from trapsim_analysis.stats import BASE_SUFFIX, group_titles
from trapsim_analysis.tables import Table


def _by_case(table: pd.DataFrame, cases: list[str]) -> pd.DataFrame:
    """A column for each metric, and beside it the half-width of its interval."""
    means = confidence_interval(table)
    wide = means[cases].drop_duplicates()
    for metric, rows in means.groupby("metric", sort=False):
        columns = {str(metric): rows["value"]}
        if rows["high"].notna().any():
            columns[f"{metric} ±"] = rows["high"] - rows["value"]
        wide = wide.merge(rows[cases].assign(**columns), "left", cases)
    return wide


def _functions(profile: pd.DataFrame, stats: pd.DataFrame) -> pd.DataFrame:
    own = profile.groupby([*PLACE, "context", "function"])[["cycles"]].sum().reset_index()
    own["share_pct"] = 100 * own["cycles"] / own.groupby(PLACE)["cycles"].transform("sum")
    top = own.sort_values("cycles", ascending=False).groupby(PLACE).head(FUNCTIONS_SHOWN)
    return stats[["point", *case_columns(stats), "seed"]].drop_duplicates().merge(top)


def _tables(folder: Path, stats: pd.DataFrame, counters: Collection[str]) -> Iterator[Table]:
    cases, everything = case_columns(stats), totals(stats)
    main = everything[everything["metric"].isin(["cycles", "instructions", "operations", "exits"])]
    if (time := time_metric(stats)) != "cycles":
        main = pd.concat([totals(stats, time), main])
    if len(matched(stats)):
        main = pd.concat([main, overhead(stats).assign(metric="overhead_pct")])
    yield Table("summary", "Totals", _by_case(main, cases))
    if stats["metric"].str.endswith(".misses").any():
        yield Table("mpki", "Misses per thousand instructions", _by_case(mpki(stats), cases), 3)
    if len(own := everything[everything["metric"].isin(counters)]):
        yield Table(
            "counters", "The systems' and the designs' own counters", _by_case(own, cases), 0
        )
    device = stats[stats["context"] == "device"]
    if len(device):
        rows = totals(device)
        rows["metric"] += (" (" + rows["unit"] + ")").where(rows["unit"] != "count", "")
        yield Table("devices", "Devices", _by_case(rows, cases))
    if (profile := read_profile(folder)) is not None:
        title = f"The {FUNCTIONS_SHOWN} functions with the most cycles of their own"
        yield Table("functions", title, _functions(profile, stats))


def _pictures(stats: pd.DataFrame, units: Mapping[str, str]) -> Iterator[Picture]:
    causes = [name for name in stats["metric"].unique() if name.startswith("cycles.")]
    if not causes:
        return
    per_kilo = mpki(on_the_clock(stats), *causes)
    stacks = stacks_of(per_kilo.assign(value=per_kilo["value"] / 1000), stats)
    titles = group_titles(stats["metric"].unique())
    for name, panels in bar_panels(stacks, units):
        draw = partial(draw_stacks, panels, "cycles per instruction", titles=titles)
        yield Picture(f"cycle-stacks {name}", f"The cycle stack. {name}", draw)


def notes_on_base_loops(stats: pd.DataFrame) -> Iterator[str]:
    if bases := [region for region in stats["region"].unique() if region.endswith(BASE_SUFFIX)]:
        yield (
            f"These regions time a loop without its operation, as lmbench does: {listed(bases)}. "
            "A paper's figures subtract them, so their percentages differ from those of other "
            "tables, which list them as regions of their own."
        )


def summary_section(
    folder: Path, stats: pd.DataFrame, units: Mapping[str, str], counters: Collection[str]
) -> Section:
    text = (
        "Means over the seeds. A column marked ± is half the width of the 95% confidence interval."
        if stats["seed"].nunique() > 1
        else "One seed, so there are no error bars. Another can move an overhead by a few points."
    )
    texts = [text, *notes_on_base_loops(stats)]
    return Section("Cycles", texts, _pictures(stats, units), _tables(folder, stats, counters))
