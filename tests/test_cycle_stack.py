# SPDX-License-Identifier: BSD-3-Clause
"""Making a part free saves about what the cycle stack charged to it."""

import pytest

from trapsim.config.machine import load_machine

TRANSLATION = ["cycles.tlb", "cycles.walk", "cycles.nested_walk"]
CHARGED = {
    "translation": TRANSLATION,
    "dram": ["cycles.dram", "walk.dram_cycles"],
    "branch": ["cycles.branch"],
}
PROGRAMS = """
files = ["{scatter}"]
packages = ["gzip", "tar"]
keep = ["usr/bin/gzip", "usr/bin/tar"]
setup = [
    "percent=30 source-tree tree && tar -cf tree.tar tree && rm -r tree",
    "head -c 200000 /usr/lib/*/libc.so.6 > sample && seq 8000 | rev > numbers",
    "sleep 1",
]
# The short ones come first, while each run still has the same free pages and no deferred work.
commands = [
    {{ region = "", run = "kernel-ops {pipes} pipe && kernel-ops {faults} page-fault fork-exec" }},
    {{ region = "scatter", run = ["/data/scatter", "64", "600000"] }},
    {{ region = "", run = "pointer-chase 33554432 4096 4096 100000" }},
    {{ region = "gzip", run = ["/usr/bin/gzip", "sample"] }},
    {{ region = "untar", run = ["/usr/bin/tar", "-xf", "tree.tar"] }},
    {{ region = "sort", run = "exec sort numbers > sorted" }},
]
"""
REGIONS = ("scatter", "chase", "gzip", "untar", "sort", "fork-exec", "page-fault", "pipe")


def made_free(part, machine):
    settings = load_machine(machine).settings
    last_cache = settings["cache.l3.latency" if settings["cache.l3.size"] else "cache.l2.latency"]
    nanoseconds = -(-last_cache * 10**9 // settings["core.frequency"])
    return {
        "translation": {"tlb.ideal": True},
        "dram": {"dram.latency": nanoseconds, "dram.bandwidth": "10000GB/s"},
        "branch": {"branch.mispredict_cycles": 0, "branch.late_target_cycles": 0},
    }[part]


def total(results, region):
    return sum(result.total(region) for result in results)


def shares(plain, free, part, region):
    """What the stack charged to the part, and what making it free saved, in percent."""
    counts = total(plain, region)
    saved = counts["cycles"] - total(free, region)["cycles"]
    return 100 * counts[CHARGED[part]].sum() / counts["cycles"], 100 * saved / counts["cycles"]


# Another clock gives a region other pages, or a tick's deferred work. Either moves a short one by
# 2 to 4%, so each figure is of several seeds.
@pytest.mark.parametrize(
    ("system", "machine", "seeds", "rounds"),
    [
        pytest.param("kvm", "juno-a57", 4, 1, marks=pytest.mark.long),
        pytest.param("native", "zen3", 3, 4, marks=pytest.mark.long),
        pytest.param("native", "juno-a57", 3, 4, marks=pytest.mark.long),
        pytest.param("kvm", "zen3", 3, 4, marks=pytest.mark.long),
    ],
)
def test_each_part_has_what_freeing_it_saves(
    run, guest_program, tmp_path, system, machine, seeds, rounds
):
    workload = tmp_path / "programs.toml"
    scatter = guest_program("scatter", load_machine(machine).isa)
    workload.write_text(PROGRAMS.format(scatter=scatter, pipes=40 * rounds, faults=5 * rounds))

    def measure(settings):
        settings = {"memory.size": "192M", **settings}
        return [
            run(system, workload, settings, f"--machine={machine}", f"--seed={seed + 1}")
            for seed in range(seeds)
        ]

    plain, misses = measure({}), []
    for part in CHARGED:
        free = measure(made_free(part, machine))
        for region in REGIONS:
            charged, saved = shares(plain, free, part, region)
            print(f"{system} {machine} {region} {part}: {charged:.1f} charged, {saved:.1f} saved")
            if abs(charged - saved) > max(saved / 5, 2):
                misses.append((region, part, charged, saved))
        if part == "translation":
            assert total(free, "scatter")[[*TRANSLATION, "walks", "tlb.l1d.misses"]].sum() == 0
    assert not misses
    assert total(plain, "chase")[TRANSLATION].sum() > total(plain, "chase")["cycles"] / 10


@pytest.mark.long
def test_what_more_walkers_save_is_translations(command, guest_program):
    stats = command(
        *("sweep", "--system=native", "--machine=zen3", "--no-report"),
        f"--exec={guest_program('scatter', 'x86_64')} 128 2000000",
        *("--vary=walk.concurrent=1,4", "--vary=tlb.ideal=false,true"),
    ).stats
    user = stats[stats["context"] == "user"].pivot_table("value", "point", "metric", aggfunc="sum")
    cycles, charged = user["cycles"].to_list(), user[TRANSLATION].sum(axis=1).to_list()
    one, ideal, four = cycles[:3]
    assert one > 1.3 * four
    assert charged[0] == pytest.approx(one - ideal, rel=0.2)
    assert charged[0] - charged[2] == pytest.approx(one - four, rel=0.2)
