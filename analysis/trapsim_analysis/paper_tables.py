# SPDX-License-Identifier: BSD-3-Clause
"""The tables of a paper's experiment, which `reproduce` prints and the report holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from trapsim_analysis.comparison import FROM_OVERHEAD, Reproduction, relation_of
from trapsim_analysis.stats import CLIENT_CYCLES, extra_over, mean_over_seeds
from trapsim_analysis.tables import Table

NOISE_POINTS = 1.0


def named(experiment: str, name: str) -> str:
    return f"{experiment}-{name}" if experiment else name


def as_settings(settings: Mapping[str, object]) -> str:
    """As --set takes them."""
    return ", ".join(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in settings.items()
    )


def short_title(figure: Mapping[str, Any]) -> str:
    """What stands before the colon, such as Table 2."""
    return str(figure["title"]).partition(":")[0]


def method_texts(reproduction: Reproduction) -> list[str]:
    figures = defaultdict(list)
    for figure in reproduction.paper["figures"].values():
        if figure.get("stand_in"):
            figures[figure["stand_in"]].append(short_title(figure))
    notes = (f"{', '.join(dict.fromkeys(titles))}: {text}" for text, titles in figures.items())
    return [f"{text}." for text in (reproduction.paper["method"], *notes)]


def platform_table(facts: Iterable[Mapping[str, Any]]) -> Table:
    def done(fact: Mapping[str, Any]) -> str:
        habit = f'The habit "{fact["habit"]}"' if fact.get("habit") else ""
        return ". ".join(filter(None, [habit, as_settings(fact["settings"]), fact["ours"]]))

    rows = [(fact["fact"], fact["source"], done(fact)) for fact in facts]
    frame = pd.DataFrame(rows, columns=["fact", "source", "here"])
    return Table("platform", "What is known of it, and what is done here", frame)


def _by_item(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename_axis(index="item", columns=None).reset_index()


def _side_by_side(simulated: pd.DataFrame, published: Mapping[str, Any]) -> pd.DataFrame:
    columns = {}
    for system, values in simulated.items():
        columns[f"{system} sim"] = values
        if published.get(str(system)):
            columns[f"{system} paper"] = pd.Series(published[str(system)])
    return _by_item(pd.DataFrame(columns, index=simulated.index))


def _items_table(name: str, figure: Mapping[str, Any], reproduction: Reproduction) -> Table:
    values = {v: reproduction.simulated(figure, v).mean(axis=1) for v in figure["published"]}
    rows = list(dict.fromkeys(item for column in values.values() for item in column.index))
    frame = _side_by_side(pd.DataFrame(values, index=rows), figure["published"])
    baseline = reproduction.paper["baseline"]
    times = reproduction.microseconds.mean(axis=1)[baseline]
    if figure["unit"] != "per_second":
        frame.insert(1, f"{baseline} us", frame["item"].map(times))
    title = f"{figure['title']}: {unit_label(figure, reproduction)}"
    bounds = ", ".join(
        f"{variant}'s {item}"
        for variant, items in figure["published"].items()
        for item in items
        if relation_of(figure, variant, item) == "<"
    )
    return Table(
        name, f"{title}. The paper gives upper bounds for {bounds}" if bounds else title, frame
    )


def _waiting_table(name: str, figure: Mapping[str, Any], reproduction: Reproduction) -> Table:
    """Idle time depends on the disk and the link, so the loss without it is shown too."""
    baseline, items = reproduction.paper["baseline"], reproduction.items_of(figure)
    metrics = reproduction.timed_metrics.reindex(
        columns=["cycles", "cycles.idle", CLIENT_CYCLES], fill_value=0
    )
    base = pd.DataFrame(metrics.xs(baseline, level="system")).loc[items]
    columns = {
        "idle": 100 * base["cycles.idle"] / base["cycles"],
        "client": 100 * base[CLIENT_CYCLES] / base["cycles"],
    }
    busy = metrics["cycles"] - metrics["cycles.idle"]
    for variant in figure["published"]:
        columns[f"{variant} busy"] = 100 * (1 - busy[baseline] / busy[variant])[items]
    title = (
        f"{figure['title']}: idle cycles and any network client's, in % of the time on {baseline}, "
        "and the loss in % without idle cycles"
    )
    return Table(f"{name}-waiting", title, _by_item(pd.DataFrame(columns)), 1)


def unit_label(figure: Mapping[str, Any], reproduction: Reproduction) -> str:
    baseline = reproduction.paper["baseline"]
    return {
        "us": "time (us)",
        "overhead_pct": f"overhead over {baseline} (%)",
        "loss_pct": f"throughput lost against {baseline} (%)",
        "slowdown": f"time over {baseline}'s",
        "relative": f"performance over {baseline}'s",
        "per_second": f"{figure.get('metric')} a second",
        "share_pct": f"share of {figure.get('metric')} (%)",
    }[figure["unit"]]


def figure_tables(reproduction: Reproduction) -> Iterator[Table]:
    """The absolute times and counts, or the items that a figure lists, beside the paper's."""
    for name, figure in reproduction.paper["figures"].items():
        if figure["unit"] == "us":
            times = {
                system: reproduction.simulated(figure, system).mean(axis=1)[list(items)]
                for system, items in figure["published"].items()
            }
            frame = _side_by_side(pd.DataFrame(times), figure["published"])
            yield Table(name, figure["title"], frame)
        elif figure["unit"] == "share_pct":
            frame = _side_by_side(reproduction.counts(figure["metric"]), figure["counts"])
            yield Table(f"{name}-counts", f"{figure['title']}: {figure['metric']}", frame, 0)
        elif figure.get("items"):
            yield _items_table(name, figure, reproduction)
        is_served = figure["unit"] == "relative" and CLIENT_CYCLES in reproduction.metrics
        if figure["unit"] == "loss_pct" or is_served:
            yield _waiting_table(name, figure, reproduction)


def stack_tables(experiment: str, reproduction: Reproduction) -> Iterator[Table]:
    extra, baseline = reproduction.extra_percent, reproduction.paper["baseline"]
    for system in extra.index.unique("system"):
        groups = pd.DataFrame(extra.xs(system, level="system"))
        exits = reproduction.metrics["exits"][system]
        frame = pd.concat([groups.sum(axis=1).rename("total"), groups, exits], axis=1)
        title = (
            f"Where {system}'s extra cycles go, in % of {baseline}'s, and its exits per operation"
        )
        yield Table(named(experiment, f"stack-{system}"), title, _by_item(frame), 1)


def context_tables(experiment: str, reproduction: Reproduction) -> Iterator[Table]:
    """Whose code runs the extra cycles, beside the counts that the figures are explained by."""
    figures = [f for f in reproduction.paper["figures"].values() if f["unit"] in FROM_OVERHEAD]
    if wanted := dict.fromkeys(name for f in figures for name in f.get("explained_by", ())):
        costs, baseline = reproduction.timed_costs, reproduction.paper["baseline"]
        cycles = mean_over_seeds(costs[costs["metric"] == "cycles"], "context")
        counts = reproduction.metrics.filter(list(wanted))
        frame = reproduction.in_percent(extra_over(cycles, baseline)).join(counts)
        for system, rows in frame.groupby("system", sort=False):
            title = (
                f"{system}'s extra cycles by context, in % of {baseline}'s, "
                "and its total counts per operation"
            )
            table = _by_item(rows.droplevel("system"))
            yield Table(named(experiment, f"contexts-{system}"), title, table, 1)


def monitoring_tables(experiment: str, reproduction: Reproduction) -> Iterator[Table]:
    """Where a monitor has pages made uncached: what that costs, apart from the monitor's code."""
    costs, baseline = reproduction.timed_costs, reproduction.paper["baseline"]
    inside = costs["context"] == "monitor"
    parts = {
        "overhead": costs["metric"] == "cycles",
        "monitor": (costs["metric"] == "cycles") & inside,
        "uncached": (costs["metric"] == "cycles.uncached") & ~inside,
    }
    tagged = pd.concat([costs[rows].assign(part=part) for part, rows in parts.items()])
    cycles = mean_over_seeds(tagged, "part").reindex(columns=list(parts), fill_value=0)
    percent = reproduction.in_percent(extra_over(cycles, baseline))
    if (percent["uncached"] > 0).any():
        # A share of an overhead that is lost in the noise would mean nothing.
        is_clear = percent["overhead"] >= percent["uncached"].clip(lower=NOISE_POINTS)
        share = 100 * percent["uncached"] / percent["overhead"].where(is_clear)
        frame = percent.assign(uncached_share=share).rename_axis(columns=None).reset_index()
        title = (
            f"The cost of monitoring, in % of {baseline}'s cycles: all of it, the monitor's code, "
            "and uncached pages outside that code, whose share of the overhead is last"
        )
        yield Table(named(experiment, "cost"), title, frame, 1)
