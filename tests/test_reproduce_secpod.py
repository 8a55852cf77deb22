# SPDX-License-Identifier: BSD-3-Clause
"""SecPod's paper file, and its units and summaries on made-up runs whose answers are known."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from test_analysis import make_folder, plain
from trapsim.config.paper import Paper, load_paper, points_of
from trapsim_analysis import load
from trapsim_analysis.comparison import reproductions_of
from trapsim_analysis.paper_tables import context_tables, figure_tables
from trapsim_analysis.report import write_report
from trapsim_analysis.scoreboard import advice_on_misses
from trapsim_analysis.sections.answer import paper_answer_section
from trapsim_analysis.verdicts import is_close

PUBLISHED = """
figure3 median kvm-shadow slowdown ~ 4
figure8 open-close unbatched overhead_pct < 5
figure8 signal-install unbatched overhead_pct < 5
figure8 stat unbatched overhead_pct < 5
figure8 fork-exit unbatched overhead_pct = 56
figure8 fork-exit batched overhead_pct = 31
figure8 fork-exec unbatched overhead_pct ~ 20
figure8 mmap unbatched overhead_pct ~ 20
figure8 file-create unbatched overhead_pct ~ 20
figure8 context-switch unbatched overhead_pct ~ 20
figure8 mmap batched overhead_pct < 0
figure8 mean unbatched overhead_pct ~ 12
figure8 mean batched overhead_pct ~ 7
figure9 gcc unbatched overhead_pct ~ 8
figure9 median unbatched overhead_pct < 2
figure9 mean unbatched overhead_pct ~ 1.3
figure10 apache-16K unbatched loss_pct < 9
figure10 apache-512K unbatched loss_pct = 22
figure10 apache-512K batched loss_pct = 7.8
figure10 apache-1M unbatched loss_pct = 27
figure10 apache-1M batched loss_pct = 10
figure11 sysbench-fileio-worst unbatched loss_pct = 2.4
figure11 sysbench-fileio-mean unbatched loss_pct ~ 2
figure12 sysbench-oltp-worst unbatched loss_pct = 8.5
figure12 sysbench-oltp-mean unbatched loss_pct = 5
figure13 kraken-median unbatched overhead_pct < 2
figure13 kraken-audio unbatched overhead_pct ~ 7
"""

# Each region takes 1000 cycles on kvm, of which 200 are idle. These are what unbatched adds, in the
# monitor. Batched adds half as much, and kvm-shadow ten times as much in exits.
EXTRA = {
    "": {
        **{"open-close": 0, "signal-install": 10, "stat": 20, "fork-exit": 800, "fork-exec": 400},
        **{"mmap": 200, "file-create": 70, "context-switch": 100},
    },
    "compute": {"perl": 10, "gcc": 80, "xalan": 30, "kraken-ai": 0, "kraken-audio": 500},
    "apache": {"apache-16K": 0, "apache-512K": 250, "apache-1M": 1000},
    "sysbench": {
        **{"sysbench-fileio-1": 250, "sysbench-fileio-4": 0},
        **{"sysbench-oltp-1": 600, "sysbench-oltp-4": 1000, "sysbench-oltp-16": 250},
    },
}


def made_up_run(system, group):
    regions = {}
    for region, extra in EXTRA[group].items():
        contexts = {"kernel": {"cycles": 1000, "cycles.base": 800, "cycles.idle": 200}}
        contexts["kernel"] |= {"exits": 1, "exits.cr3": 0, "instructions": 500}
        if system == "kvm-shadow":
            contexts["hypervisor"] = {"cycles": 10 * extra, "cycles.exit": 10 * extra}
        elif system != "kvm":
            own = extra if system == "unbatched" else extra // 2
            contexts["monitor"] = {"cycles": own, "cycles.base": own, "secpod.crossings": own // 5}
        regions[region] = contexts
        if region.startswith("apache"):
            client = 300 if system == "kvm" else 7000
            counts = {"cycles": client, "cycles.base": client, "instructions": 100}
            regions[f"{region}.client"] = {"hypervisor": counts}
    return {
        "system": system,
        "machine": "ivy-bridge",
        "workload": {"name": group or "operations"},
        "seed": 1,
        "configuration": {"core.frequency": 10**9},
        "regions": regions,
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    paper, points = load_paper("secpod").model_dump(mode="json"), []
    for name, experiment in {"": paper, **paper["experiments"]}.items():
        runs = [made_up_run(s, name.replace("shadow", "")) for s in experiment["systems"]]
        experiment["points"] = list(range(len(points), len(points) + len(runs)))
        experiment["method"] = f"The method of '{name}'"
        points += runs
    return make_folder(tmp_path_factory.mktemp("secpod"), points, paper=paper)


@pytest.fixture(scope="module")
def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.fixture(scope="module")
def experiments(folder, manifest):
    return reproductions_of(folder, manifest)


@pytest.fixture(scope="module")
def rows(experiments):
    table = pd.concat(part.comparison() for part in experiments.values())
    return table.set_index(["figure", "item", "variant"], drop=False)


def test_each_published_figure_has_one_row(rows):
    keys = ["figure", "item", "variant", "unit", "relation", "published"]
    found = ["{} {} {} {} {} {:g}".format(*row) for row in rows[keys].to_numpy()]
    assert sorted(found) == sorted(PUBLISHED.strip().splitlines())


@pytest.mark.parametrize(
    ("key", "expected", "verdict"),
    [
        # The middle two of eight are 1.7 and 2 times.
        ("figure3 median kvm-shadow", 1.85, "miss"),
        ("figure8 fork-exit unbatched", 80, "miss"),
        ("figure8 open-close unbatched", 0, "close"),
        ("figure8 mean batched", 10, "miss"),
        # Neither of these two figures counts the other's items.
        ("figure9 median unbatched", 3, "close"),
        ("figure9 mean unbatched", 4, "miss"),
        ("figure13 kraken-median unbatched", 25, "miss"),
        # A quarter more time loses a fifth of the throughput, whatever the client takes.
        ("figure10 apache-512K unbatched", 20, "close"),
        ("figure10 apache-1M batched", 100 / 3, "miss"),
        # The mean of the losses, which is not the loss of the mean time.
        ("figure11 sysbench-fileio-mean unbatched", 10, "miss"),
        ("figure12 sysbench-oltp-mean unbatched", (37.5 + 50 + 20) / 3, "miss"),
        ("figure12 sysbench-oltp-worst unbatched", 50, "miss"),
    ],
)
def test_units_and_summaries(rows, key, expected, verdict):
    row = rows.loc[tuple(key.split())]
    assert row["simulated"] == pytest.approx(expected, abs=1e-4)
    assert is_close(*row[["published", "simulated", "relation", "unit"]]) == (verdict == "close")
    assert row["note"].startswith("undecided. ")  # there is one seed


def test_a_note_has_the_other_variant_the_causes_and_the_stand_in(rows):
    note = rows.loc["figure12", "sysbench-oltp-worst", "unbatched"]["note"]
    assert "batched gives 33.3. the worst of sysbench-oltp-1 37.5; " in note
    assert "points by cause: executing instructions +50.0; " in note
    assert "secpod.crossings 200.0; exits 1.0. The method of 'sysbench'. MariaDB " in note
    assert "VM exits +85.0" in rows.loc["figure3", "median", "kvm-shadow"]["note"]


def test_waiting_and_the_client_are_shown_apart(experiments):
    tables = {table.name: table.frame for table in figure_tables(experiments["apache"])}
    row = tables["figure10-waiting"].set_index("item").loc["apache-1M"]
    assert row.to_dict() == pytest.approx(
        {"idle": 20, "client": 30, "unbatched busy": 100 / 1.8, "batched busy": 50 / 1.3}
    )


def test_a_table_names_the_figures_that_are_only_upper_bounds(experiments):
    (table,) = figure_tables(experiments[""])
    assert table.title.endswith(
        "upper bounds for unbatched's open-close, unbatched's signal-install, unbatched's stat, "
        "batched's mmap"
    )


def test_misses_that_were_not_looked_into_lead_to_the_trials(experiments):
    assert not list(advice_on_misses(experiments))  # one seed gives no verdict
    first = experiments[""]
    twice = replace(first, overheads=pd.concat([first.overheads] * 2, axis=1, ignore_index=True))
    (advice,) = advice_on_misses({"": twice})
    assert "--causes" in advice and "2M nested pages" in advice
    assert not list(advice_on_misses({"": replace(twice, trials={"a change": first})}))
    (text,) = paper_answer_section(twice).paragraphs
    assert "Of its 8 published figures" in text and "matches 1, misses 7 and leaves none" in text


def test_extra_cycles_are_told_apart_by_context(experiments):
    tables = {table.name: table.frame for table in context_tables("", experiments[""])}
    row = tables["contexts-batched"].set_index("item").loc["mmap"]
    assert row.to_dict() == {"kernel": 0, "monitor": 10, "secpod.crossings": 20, "exits": 1}


def test_the_report_draws_each_of_the_papers_figures(folder, manifest, rows, tmp_path):
    rows.to_csv(folder / "comparison.csv", index=False)
    write_report(folder, manifest, tmp_path)
    for name in manifest["paper"]["figures"]:
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    table = pd.read_csv(tmp_path / "tables/figure9.csv", index_col="item")
    assert table["batched sim"].to_dict() == pytest.approx(
        {"perl": 0.5, "gcc": 4, "xalan": 1.5, "mean": 2, "median": 1.5}
    )


@pytest.mark.parametrize(
    ("published", "simulated", "relation", "unit", "close"),
    [
        (9, -20, "<", "loss_pct", True),
        (9, 11.25, "<", "loss_pct", True),
        (9, 11.3, "<", "loss_pct", False),
        (9, 6, "~", "loss_pct", False),
        (4, 3.25, "~", "slowdown", True),
        (4, 3.2, "~", "slowdown", False),
    ],
)
def test_close_for_bounds_and_ratios(published, simulated, relation, unit, close):
    assert is_close(published, simulated, relation, unit) == close


def test_a_shared_boot_keeps_the_devices_and_the_client_and_variants_differ():
    paper = load_paper("secpod")
    both = {"workload": ("apache-files", "sysbench-oltp"), "share_boot": True}
    servers = paper.experiments["apache"].model_copy(update=both)
    paper.experiments["apache"] = servers
    points = {point.system.name: point for point in points_of(paper, servers, servers.quick)}
    workload = points["kvm"].workload
    assert (workload.disk, workload.network) == (True, True)
    assert [step.client for step in workload.commands if step.region == "apache-1M"] == [True]
    assert points["batched"].settings["secpod.batching"] is True
    assert points["unbatched"].settings["secpod.batching"] is False


def test_a_variant_that_is_only_shown_can_be_left_out(tmp_path):
    paper = load_paper("secpod")
    compute = paper.experiments["compute"]
    systems = [point.system.name for point in points_of(paper, compute, compute.quick)]
    assert systems == ["unbatched", "kvm"] * len(compute.quick.seeds)

    figure = paper.figures["figure9"].model_dump() | {"experiment": ""}
    record = {"name": "secpod", "baseline": "kvm", "method": "", "figures": {"figure9": figure}}
    folder = make_folder(tmp_path, [made_up_run(s, "compute") for s in systems], paper=record)
    (part,) = reproductions_of(folder, json.loads((folder / "manifest.json").read_text())).values()
    assert part.comparison()["simulated"].tolist() == [8, 3, 4]
    assert "batched sim" not in next(figure_tables(part)).frame


@pytest.mark.parametrize("system", ["batched", "kvm"])
def test_what_a_published_figure_needs_cannot_be_left_out(system):
    table = load_paper("secpod").model_dump()
    table["experiments"]["apache"]["quick"]["leaves_out"] = [system]
    with pytest.raises(ValueError, match=f"figure10 needs {system}, so no scale"):
        Paper.model_validate(table)


def test_a_baseline_without_the_first_systems_counters_is_not_taken_for_a_cut(tmp_path):
    points = [plain("secpod", 1100, more={"secpod.crossings": 7}), plain("kvm", 1000)]
    stats = load(make_folder(tmp_path, points))
    assert stats.query("metric == 'secpod.crossings'")["value"].tolist() == [7]
