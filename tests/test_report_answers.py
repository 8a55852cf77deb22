# SPDX-License-Identifier: BSD-3-Clause
"""What a report leads with, its views of translation and profiles, and comparisons of folders."""

import json
import re
import shutil

import pytest

from test_analysis import RELEASED, make_folder, plain
from test_report import HOSTILE, Page, check_snippets, figures, table_of  # noqa: F401
from trapsim.commands.report import report
from trapsim.commands.sweep import show_overheads
from trapsim.csv_files import write_csv
from trapsim.errors import InputError
from trapsim.results.explanations import PROFILE_COLUMNS
from trapsim.sweeps.sensitivity import COLUMNS
from trapsim_analysis import FolderError, load, overhead, redraw, sensitivity
from trapsim_analysis.answers import GROUPS, answers
from trapsim_analysis.flames import frames_of
from trapsim_analysis.style import save

pytestmark = pytest.mark.usefixtures("figures")

EXIT, ROB, GUESS = "vm.exit_cycles", "core.rob", "branch.counters"
ERROR = {"platform": "a-board", "rows": 7, "mean_pct": 12.5, "worst_pct": 40.0}
ERROR |= {"kind": "VM exits", "too_slow": 0}
MACHINE = {
    "shipped": "juno-a57",
    "measured": {"commit": "", "benchmarks": [ERROR], "differences": []},
    "assumptions": {
        EXIT: {"value": "70", "inherited_from": "", "ends": ["35", "120"]},
        ROB: {"value": "128", "inherited_from": "older", "ends": ["64", "256"]},
        GUESS: {"value": "16", "inherited_from": "", "ends": []},
    },
}
WALKS = {
    **{"tlb.l1d.misses": 100, "tlb.l2.misses": 10, "walks": 10},
    **{"walks.page.4k": 6, "walks.page.2m": 2, "walks.latency.16": 9, "walks.latency.1024": 1},
    **{"walk.served.l2": 25, "walk.served.dram": 5},
}


def text_of(folder):
    return " ".join("".join(Page((folder / "report.html").read_text()).texts).split())


def pair(more=None, **keys):
    """kvm adds 30%: 20 in exits, 12 in nested walks, 1 in branches, and -3 in DRAM."""
    causes = {"cycles.exit": 200, "cycles.nested_walk": 120, "cycles.branch": 10, "cycles.dram": 70}
    return [
        plain("native", 900, more={"cycles.dram": 100, **(more or {})}, **keys),
        plain("kvm", 900, more=causes | (more or {}), **keys),
    ]


def trusted(folder, points, machine=MACHINE, changed=()):
    trust = {"machine": "juno-a57", "changed": list(changed), "assumed": [EXIT, ROB, GUESS]}
    sweep = {"varied": [], "command": "trapsim sweep --system native,kvm"}
    points = [point | {"trust": trust} for point in points]
    return make_folder(folder, points, machines={"juno-a57": machine}, sweep=sweep)


def write_trials(folder, *more):
    rows = [
        (0, "main", ROB, "64", 1250, "", ""),
        (0, "main", ROB, "256", 1000, "", ""),
        (1, "main", ROB, "64", 1600, "", ""),
        (1, "main", ROB, "256", 1310, "", ""),
        (1, "main", EXIT, "35", 1200, "", ""),
    ]
    last = more or [(1, "main", EXIT, "120", 1450, "", "")]
    write_csv(folder / "sensitivity.csv", COLUMNS, [*rows, *last])


def test_a_report_leads_with_the_overhead_its_causes_and_the_machines_error(tmp_path):
    report(trusted(tmp_path, pair()))
    text = text_of(tmp_path)
    assert re.findall("<h2.*?>(.*)<", (tmp_path / "report.html").read_text())[0] == "The answer"
    assert "kvm against native, on job: +30.0% cycles One seed gives no interval." in text
    assert "causes: exits to EL2 +20.0; nested walks +12.0; caches and DRAM -3.0." in text
    assert "For VM exits, on 7 measurements from a-board, the mean error was 12.5% and the" in text
    assert "the worst 40.0%. The model was always too fast." in text
    assert "error is unknown: memory accesses, kernel operations, IPIs." in text
    assert "trapsim sweep --system native,kvm --sensitivity" in text
    ranges = table_of(tmp_path, "assumed").set_index("parameter")["range"].to_dict()
    assert ranges == {ROB: "64 to 256", EXIT: "35 to 120", GUESS: "none stated"}


def test_a_large_sweep_with_no_baseline_leads_with_its_extremes(tmp_path):
    sizes = {1: 3000, 2: 3100, 3: 3200, 4: 3300, 5: 3400, 6: 3500, 7: 3600, 8: 2000, 9: 9000}
    points = [
        plain("native", cycles + 20 * seed, {ROB: size}, seed=seed)
        for size, cycles in sizes.items()
        for seed in (-1, 1)
    ]
    report(make_folder(tmp_path, points, {ROB: "count"}))
    found = re.findall(
        r"rob=(\d) on job: (\S+) cycles per .*? seeds: (\S+ to \S+)\.", text_of(tmp_path)
    )
    # There are 2,000 instructions. Two seeds 0.02 apart give 12.7 times 0.01.
    assert found == [("8", "1.00", "0.87 to 1.13"), ("9", "4.50", "4.37 to 4.63")]
    assert "--baseline KEY=VALUE" in text_of(tmp_path)


def test_the_regions_with_the_most_walks_get_the_histograms(tmp_path, figures):  # noqa: F811
    point = plain("native", 0) | {"regions": {}}
    for region, walks in zip("abcde", (1, 30, 2, 50, 40), strict=True):
        counts = {"walks": walks, "walks.latency.16": walks}
        point["regions"] |= plain("", 1000, more=counts, region=region)["regions"]
    report(make_folder(tmp_path, [point]))
    assert [name[-1] for name in figures if name.startswith("walk-latencies")] == ["d", "e", "b"]


def test_a_changed_machine_and_an_unmeasured_one_say_so(tmp_path):
    one = [plain("native", 5)]
    report(changed := trusted(tmp_path / "changed", one, changed=["tlb.l2.entries"]))
    assert "differ from the shipped juno-a57 in tlb.l2.entries, and no hardw" in text_of(changed)
    report(unmeasured := trusted(tmp_path / "new", one, MACHINE | {"measured": None}))
    assert "No measurement against hardware is recorded for juno-a57" in text_of(unmeasured)


def test_the_causes_of_a_geometric_mean_sum_to_it_and_seeds_give_its_interval(tmp_path):
    points = [
        plain(system, 1000, more={cause: more}, workload=workload, seed=seed)
        for workload, cause, extras in (
            ("a", "cycles.exit", (3000, 3000)),
            ("b", "cycles.walk", (0, 1250)),
        )
        for seed, extra in enumerate(extras)
        for system, more in (("native", 0), ("kvm", extra))
    ]
    mean = answers(load(make_folder(tmp_path, points))).iloc[0]
    # The seeds' means are sqrt(4 * 1) and sqrt(4 * 2.25).
    assert (mean["workload"], mean["value"]) == ("geometric mean", pytest.approx(150))
    assert mean["high"] == pytest.approx(150 + 12.706 * 50, abs=0.1)
    assert mean[GROUPS].sum() == pytest.approx(150)
    assert mean["TLB"] == pytest.approx(200 * 0.36907 / 2, abs=0.01)  # log 2.25 over log 9


def test_a_mean_of_marked_regions_is_not_called_main_in_a_table_or_on_the_terminal(
    tmp_path, capsys
):
    points = [plain(system, 0) for system in ("native", "kvm")]
    for point, times in zip(points, ((1000, 100, 100), (1100, 400, 100)), strict=True):
        for region, cycles in zip(("main", "a", "b"), times, strict=True):
            point["regions"] |= plain("", cycles, region=region)["regions"]
    report(folder := make_folder(tmp_path, points))
    show_overheads(folder)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["kvm", "geometric", "mean", "native", "100"] in rows
    assert ["kvm", "job", "main", "native", "10"] in rows
    assert (folder / "tables/across.csv").read_text().count(",main,") == 1


def test_parameters_are_ranked_by_how_far_they_move_the_overhead(tmp_path):
    folder = trusted(tmp_path, pair())
    with pytest.raises(FolderError, match="with --sensitivity"):
        sensitivity(folder)
    write_trials(folder)
    ranks = sensitivity(folder).set_index("parameter")[["at_from", "at_to", "shift"]].round(6)
    assert list(ranks.itertuples()) == [(EXIT, 20, 45, 15), (ROB, 28, 31, 2)]

    write_trials(folder, (1, "", EXIT, "120", "", "", "a panic"))
    report(folder)
    assert "most on vm.exit_cycles (+20.0% at 35), core.rob (+28.0% at 64 and" in text_of(folder)
    assert table_of(folder, "sensitivity-failed")["error"].tolist() == ["a panic"]
    write_trials(folder, (1, "main", EXIT, "120", "many", "", ""))
    with pytest.raises(InputError, match=r"damaged: sensitivity\.csv"):
        report(folder)


def test_designs_are_ranked_by_their_mean_across_the_workloads(tmp_path):
    name = "walk.design"
    points = [
        plain("kvm", cycles, {name: design}, workload=workload)
        for workload in "ab"
        for design, cycles in (("radix", 100), ("flat", 50))
    ]
    sweep = {"varied": [name], "baseline": {name: "radix"}}
    rows = [(1, "main", ROB, "64", 200, "", ""), (1, "main", ROB, "256", 50, "", "")]
    folder = make_folder(tmp_path, points, {name: ""}, sweep=sweep)
    write_csv(folder / "sensitivity.csv", COLUMNS, rows)
    ranks = sensitivity(folder).set_index("workload")[["overhead_pct", "at_from", "at_to"]].round(6)
    assert list(ranks.itertuples()) == [
        ("geometric mean", -50, 0, -50),
        ("a", -50, 100, -50),
        ("b", -50, -50, -50),
    ]


def bars_of(figure):
    axes = figure.axes[0]
    return {bars.get_label(): list(bars.datavalues) for bars in axes.containers}


def test_translation_has_its_own_view_and_every_snippet_redraws_its_figure(
    tmp_path,
    figures,  # noqa: F811
):
    folder = trusted(tmp_path, pair(WALKS))
    write_trials(folder)
    write_csv(folder / "profile.csv", PROFILE_COLUMNS, [(1, "main", "user", HOSTILE, 1300, 1)])
    report(folder)
    assert bars_of(figures["tlb-misses"]) == {"L1 data": [50], "L2": [5]}
    assert bars_of(figures["walks-by-page-size"]) == {"4K pages": [3], "2M pages": [1]}
    assert bars_of(figures["walk-references"]) == {"L2 cache": [2.5], "DRAM": [0.5]}
    assert bars_of(figures["walk-latencies"])["kvm"][1::6] == [90, 10]

    source = (folder / "report.html").read_text()
    assert HOSTILE in Page(source).texts and "<script" not in source
    assert len(figures) == 9
    check_snippets(folder, figures)
    with pytest.raises(ValueError, match="It has: sensitivity-kvm, cycle-stacks"):
        redraw(folder, "cycles")


def test_a_flame_graph_puts_callees_on_their_callers():
    stacks = [("user", "main;b", 300), ("user", "main;a", 100), ("user", "main", 99)]
    frames = frames_of([*stacks, ("kernel", "irq", 500), ("user", "main;tiny", 1)])
    assert [(f.name, f.depth, f.left, f.width) for f in frames] == [
        ("kernel", 0, 0, 50),
        ("irq", 1, 0, 50),
        ("user", 0, 50, 50),
        ("main", 1, 50, 50),
        ("a", 2, 50, 10),
        ("b", 2, 60, 30),
    ]


def test_twenty_workloads_have_labels_apart_and_take_any_baseline(tmp_path):
    names = [f"a-long-workload-name-that-is-{number}" for number in range(20)]
    points = [
        plain(system, cycles, workload=name)
        for name in names
        for system, cycles in (("native", 100), ("kvm", 200), ("other", 300))
    ]
    figure = redraw(make_folder(tmp_path, points), "across", baseline="kvm")
    assert bars_of(figure)["native"] == pytest.approx([0.5 - 1] * 21)
    assert bars_of(figure)["other"] == pytest.approx([1.5 - 1] * 21)
    labels = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert len(set(labels)) == 21 and labels[-1] == "geometric mean"
    save(figure, tmp_path / "mine")
    assert (tmp_path / "mine.pdf").exists()
    with pytest.raises(ValueError, match="nothing here can be compared with kvn"):
        redraw(tmp_path, "across", baseline="kvn")


def test_folders_with_the_same_points_are_compared_with_the_first(tmp_path, capsys):
    before = make_folder(tmp_path / "before", pair())
    points = [plain("native", 500, {ROB: 9}), plain("kvm", 1040, {ROB: 9})]
    points = [point | {"machine": "mine"} for point in points]
    after = make_folder(tmp_path / "after", points, versions={"trapsim": "0.2.0"})
    report(before, after, out=(out := tmp_path / "both"))
    rows = table_of(out, "answer").round(6)[["system", "result", "baseline", "overhead_pct"]]
    assert rows.to_numpy().tolist() == [
        ["native", "after", "result=before", -50],
        ["kvm", "after", "result=before", -20],
        ["kvm", "before", "native", 30],
        ["kvm", "after", "native", 108],
    ]
    mixed = "different builds, which differ in: trapsim."
    assert mixed in text_of(out) and mixed in " ".join(capsys.readouterr().err.split())
    assert ROB in set(table_of(out, "differences")["part"])


def test_a_run_and_a_run_of_its_baseline_complete_each_other(tmp_path):
    folders = [make_folder(tmp_path / point["system"], [point]) for point in pair()]
    report(*folders, out=(out := tmp_path / "both"))
    assert overhead(load(out))["value"].tolist() == pytest.approx([30])
    for given, place, cause in (
        (folders, out, "already holds a result"),
        (folders, folders[0] / "inside", "would write into"),
        (folders[:1], tmp_path / "new", "for comparing several folders"),
        (folders[:1] * 2, tmp_path / "new", "named twice"),
        ([out, folders[0]], tmp_path / "new", "holds a comparison"),
    ):
        with pytest.raises(InputError, match=cause):
            report(*given, out=place)
    assert not (tmp_path / "new").exists()


def test_a_folder_of_gem5_reports_what_it_has(tmp_path):
    folder = shutil.copytree(RELEASED.parent / "gem5/result", tmp_path / "result")
    report(folder)
    assert "The gem5 backend has not been compared with hardware" in text_of(folder)
    files = json.loads((folder / "manifest.json").read_text())["files"]
    assert "tlb-misses.pdf" in files and "walk-latencies.pdf" not in files


def test_a_region_named_as_its_workload_has_a_bar_beside_main(tmp_path):
    points = [plain("native", 100, workload="own"), plain("kvm", 200, workload="own")]
    for point in points:
        point["regions"]["own"] = point["regions"]["main"]
    points[1]["regions"]["own"] = plain("kvm", 400)["regions"]["main"]
    figure = redraw(make_folder(tmp_path, points), "across")
    assert [*bars_of(figure).values()] == [pytest.approx([1, 3, 3])]  # the mean leaves main out
    labels = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert labels[:2] == ["own: main", "own: own"]
