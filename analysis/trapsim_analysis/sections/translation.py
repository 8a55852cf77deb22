# SPDX-License-Identifier: BSD-3-Clause
"""Address translation: TLB misses, and the page sizes, latencies and references of walks."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice, pairwise

import pandas as pd

from trapsim_analysis.figures import draw_histogram, draw_side_by_side, draw_stacks
from trapsim_analysis.measures import totals
from trapsim_analysis.sections import Picture, Section, described, split, telling
from trapsim_analysis.sections.cases import bar_panels, case_columns
from trapsim_analysis.style import COLOURS, LINE_COLOURS
from trapsim_analysis.tables import Table
from trapsim_analysis.walks import COLOUR_OF

MISSES = {"tlb.l1i.misses": "L1 code", "tlb.l1d.misses": "L1 data", "tlb.l2.misses": "L2"}
PAGES = {"walks.page.4k": "4K pages", "walks.page.2m": "2M pages", "walks.page.1g": "1G pages"}
SERVED = {
    "walk.served.l1d": "L1 cache",
    "walk.served.l2": "L2 cache",
    "walk.served.l3": "L3 cache",
    "walk.served.dram": "DRAM",
    "walk.served.peer": "another core",
}
BOUNDS = (0, 16, 32, 64, 128, 256, 512, 1024)
LATENCIES = {f"walks.latency.{low}": f"{low}-\n{high - 1}" for low, high in pairwise(BOUNDS)}
LATENCIES[f"walks.latency.{BOUNDS[-1]}"] = f"{BOUNDS[-1]}\nor more"
THREE_COLOURS = (COLOURS[0], COLOURS[4], COLOURS[2])
MOST_OF_A_KIND = 3

# By name: what it shows, its metrics, and the count that they are divided by, with its factor.
VIEWS = {
    "tlb-misses": ("TLB misses per 1,000 instructions", MISSES, "instructions", 1000),
    "walks-by-page-size": ("page walks per 1,000 instructions", PAGES, "instructions", 1000),
    "walk-references": ("memory references per walk, by what served them", SERVED, "walks", 1),
    "walk-latencies": ("share of page walks (%), by latency in cycles", LATENCIES, "walks", 100),
}


def _title(view: str) -> str:
    label = VIEWS[view][0]
    return label[0].upper() + label[1:]


def _rates(stats: pd.DataFrame, metrics: Mapping[str, str], per: str) -> pd.DataFrame:
    """A row for each case that has them, over all its seeds, and a column for each metric."""
    cases, rows = case_columns(stats), totals(stats[stats["metric"].isin([*metrics, per])])
    names = [name for name in metrics if name in set(rows["metric"])]
    wide = rows.assign(**{n: rows["value"].where(rows["metric"] == n) for n in (*names, per)})
    sums = wide.groupby(cases, sort=False, dropna=False)[[*names, per]].sum(min_count=1)
    rates = sums[names].div(sums[per].where(sums[per] > 0), axis="index")
    return rates.dropna(how="all").reset_index()


def _most_walks_first(rows: pd.DataFrame, stats: pd.DataFrame) -> pd.DataFrame:
    keys = ["workload", "region"]
    walks = stats[stats["metric"] == "walks"].groupby(keys)["value"].sum()
    ordered = rows.join(walks, keys).sort_values("value", ascending=False, kind="stable")
    return ordered.drop(columns="value")


def _histograms(rows: pd.DataFrame, units: Mapping[str, str]) -> Iterator[Picture]:
    columns = [name for name in rows.columns if name not in LATENCIES]
    by_figure = telling(rows, ["workload", "region"])
    for own in split(rows, by_figure):
        apart, where = telling(own, columns) or ["system"], described(own.iloc[0], by_figure, units)
        shares = own.reindex(columns=list(LATENCIES)).rename(columns=LATENCIES)
        shares = shares.set_axis([described(row, apart, units) for _, row in own.iterrows()])
        for start in range(0, len(shares), len(LINE_COLOURS)):
            part = shares[start : start + len(LINE_COLOURS)]
            draw = partial(draw_histogram, part, "walk latency (cycles)", "walks (%)", where)
            yield Picture(f"walk-latencies {where}", f"The latencies of page walks. {where}", draw)


def _pictures(name: str, rows: pd.DataFrame, units: Mapping[str, str]) -> Iterator[Picture]:
    label, metrics, *_ = VIEWS[name]
    if metrics is LATENCIES:
        yield from _histograms(rows, units)
        return
    titles = {metric: title for metric, title in metrics.items() if metric in rows}
    colours = [COLOUR_OF.get(title) or THREE_COLOURS[n] for n, title in enumerate(titles.values())]
    # An L2 miss is an L1 miss too, so misses must not be stacked.
    bars = draw_side_by_side if metrics is MISSES else draw_stacks
    for where, panels in bar_panels(rows, units):
        draw = partial(bars, panels, label, titles=titles, colours=colours)
        yield Picture(f"{name} {where}", f"{_title(name)}. {where}", draw)


def translation_sections(stats: pd.DataFrame, units: Mapping[str, str]) -> Iterator[Section]:
    """Older releases and gem5 count only the misses."""
    present, views = set(stats["metric"][stats["value"] > 0].unique()), {}
    for name, (_, metrics, per, factor) in VIEWS.items():
        if per in present and not present.isdisjoint(metrics):
            rows = _rates(stats, metrics, per)
            views[name] = rows.assign(**{m: factor * rows[m] for m in metrics if m in rows})
    if not views:
        return
    texts = ["These figures cover all contexts and seeds. The tables hold every case."]
    if "walks-by-page-size" in views:
        texts.append(
            "Under nested paging, the smaller of a walk's two pages counts. A walk that ends in a "
            "fault has no page size."
        )
    drawn = dict(views)
    if "walk-latencies" in views:
        drawn["walk-latencies"] = _most_walks_first(views["walk-latencies"], stats)
    pictures = (
        picture
        for name, rows in drawn.items()
        for picture in islice(_pictures(name, rows, units), MOST_OF_A_KIND)
    )
    tables = [Table(name, _title(name), rows, 3) for name, rows in views.items()]
    most = MOST_OF_A_KIND * len(VIEWS)
    yield Section("Address translation", texts, pictures, tables, most_pictures=most)
