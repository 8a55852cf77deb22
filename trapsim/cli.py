# SPDX-License-Identifier: BSD-3-Clause
"""The command line. Exit status: 0 done, 1 something failed, 2 bad input."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from trapsim.backends.gem5_binary import VARIABLE, find_gem5, gem5_for, named_gem5
from trapsim.bundle.papers import as_bundled, can_run
from trapsim.commands import listing
from trapsim.commands.attack import attack_system
from trapsim.commands.bench import bench as measure_speed
from trapsim.commands.doctor import doctor as examine_host
from trapsim.commands.replay import replay as replay_trace
from trapsim.commands.run import run_point, warn_of_idle_settings
from trapsim.commands.sweep import show_sweep
from trapsim.commands.terminal import note
from trapsim.config import files
from trapsim.config.experiment import by_name, experiment_of, instructions
from trapsim.config.paper import load_paper
from trapsim.config.point import Window, machine_for, resolve, split_assignments
from trapsim.config.system import load_system
from trapsim.config.workload import load_workload, workload_of_program
from trapsim.errors import InputError, TrapsimError
from trapsim.results import BACKEND, default_folder
from trapsim.sweeps.driver import run_sweep

INTERRUPTED = 130

app = typer.Typer(
    help="A cycle-level full-system simulator that measures what kernel protection costs.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SystemName = Annotated[str, typer.Option(help="A name from `trapsim list systems`.")]
Out = Annotated[
    Path | None, typer.Option(help="The result folder. By default a new one in results/.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace the result that --out holds.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter. Repeatable."),
]
Program = Annotated[
    str | None,
    typer.Option("--exec", metavar='"PROGRAM ARGS"', help="Time a host file built for the guest."),
]
MachineName = Annotated[str | None, typer.Option(help="A shipped name, or a TOML file.")]
Backend = Annotated[str, typer.Option(metavar="qemu|gem5", help="What runs the guest.")]
Gem5Path = Annotated[
    str | None, typer.Option("--gem5", metavar="PATH", help=f"gem5's binary. Or set {VARIABLE}.")
]
Check = Annotated[bool, typer.Option("--check", help="Compare every translation with QEMU's.")]
Profile = Annotated[
    bool, typer.Option("--profile", help="Count cycles by function, and keep a timeline.")
]
Skip = Annotated[str | None, typer.Option(metavar="N", help="Instructions to run untimed first.")]
Warmup = Annotated[str | None, typer.Option(metavar="N", help="Then, timed but not counted.")]
Measure = Annotated[str | None, typer.Option(metavar="N", help="Then, counted; and stop.")]
Timeout = Annotated[
    float | None, typer.Option(min=0.001, metavar="S", help="Host seconds to allow the guest.")
]


@app.command("list")
def list_(what: Annotated[str, typer.Argument(metavar="|".join(listing.LISTINGS))]) -> None:
    """List what can be named on the command line."""
    listing.show_listing(what)


@app.command()
def run(
    system: SystemName,
    workload: Annotated[str | None, typer.Option(help="A shipped name, or a TOML file.")] = None,
    program: Program = None,
    machine: MachineName = None,
    settings: Settings = None,
    backend: Backend = BACKEND,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Moves addresses and pages.")] = 1,
    check: Check = False,
    skip: Skip = None,
    warmup: Warmup = None,
    measure: Measure = None,
    timeout: Timeout = None,
    out: Out = None,
    force: Force = False,
    trace: Annotated[
        list[str] | None, typer.Option(metavar="bus", help="Record what the bus monitor sees.")
    ] = None,
    profile: Profile = False,
    gem5: Gem5Path = None,
) -> None:
    """Run one workload on one system."""
    chosen = load_system(system)
    hardware = machine_for(chosen, machine)
    if program is not None and workload is None:
        job = workload_of_program(program, hardware.isa)
    elif workload is not None and program is None:
        job = load_workload(workload)
    else:
        raise InputError("give either --workload or --exec. See `trapsim list workloads`.")
    window = Window(
        instructions("--skip", skip),
        instructions("--warmup", warmup),
        instructions("--measure", measure, 1),
    )
    given = split_assignments(settings or ())
    point = resolve(
        chosen,
        job,
        hardware,
        given,
        seed=seed,
        check=check,
        window=window,
        traces=trace or (),
        profile=profile,
        gem5=gem5_for(backend, gem5),
    )
    warn_of_idle_settings([point], given)
    run_point(point, out or default_folder(chosen.name, job.name), force, timeout or float("inf"))


def _axes(given: list[str]) -> dict[str, str]:
    for axis in given:
        if "=" not in axis:
            raise InputError(f"--vary {axis}: expected KEY=V1,V2.")
    return by_name((name, words) for name, _, words in (axis.partition("=") for axis in given))


@app.command()
def sweep(
    experiment: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="An experiment, which options amend.")
    ] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="S1,S2", help="Names from `trapsim list systems`.")
    ] = None,
    workload: Annotated[
        list[str] | None, typer.Option(metavar="W1,W2", help="Shipped names, or TOML files.")
    ] = None,
    program: Program = None,
    machine: MachineName = None,
    settings: Settings = None,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=V1,V2", help="Vary a parameter. Repeatable.")
    ] = None,
    backend: Annotated[
        str | None, typer.Option(metavar="qemu|gem5", help="What runs the guest. By default qemu.")
    ] = None,
    seed: Annotated[
        list[str] | None, typer.Option(metavar="N1,N2", help="Several give error bars.")
    ] = None,
    check: Check = False,
    profile: Profile = False,
    skip: Skip = None,
    warmup: Warmup = None,
    measure: Measure = None,
    timeout: Timeout = None,
    alone: Annotated[bool, typer.Option("--alone", help="Give each point its own run.")] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Runs at a time. By default one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    has_report: Annotated[
        bool, typer.Option("--report/--no-report", help="Write report.html and its figures.")
    ] = True,
    out: Out = None,
    force: Force = False,
    gem5: Gem5Path = None,
) -> None:
    """Run a grid of systems, workloads, parameters and seeds. Finished points are kept."""
    lists = {"system": system, "workload": workload, "seed": seed}
    asked = experiment_of(
        experiment,
        {name: ",".join(given) for name, given in lists.items() if given}
        | {"exec": program, "machine": machine, "backend": backend, "gem5": gem5}
        | {"check": check or None, "profile": profile or None, "alone": alone or None}
        | {"set": split_assignments(settings or ()), "vary": _axes(vary or [])}
        | {"skip": skip, "warmup": warmup, "measure": measure, "timeout": timeout},
    )
    done = run_sweep(asked, out, force=force, jobs=jobs, scheduler=scheduler, has_report=has_report)
    show_sweep(done)
    done.raise_failures()


@app.command()
def report(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write a result folder's page, figures and tables."""
    from trapsim.commands.report import report as write_report

    write_report(folder)


@app.command()
def replay(
    source: Annotated[Path, typer.Argument(help="The result of `run --trace bus`, or a trace.")],
    settings: Settings = None,
    vcd: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Write waveforms of the first region's first TIME."),
    ] = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Run the bus monitor by itself, from a trace."""
    given = split_assignments(settings or ())
    replay_trace(source, given, vcd, out or default_folder("replay"), force)


@app.command()
def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER|all")],
    quick: Annotated[bool, typer.Option("--quick", help="One seed, and shorter loops.")] = False,
    out: Out = None,
    force: Force = False,
) -> None:
    """Run a paper's experiment, and set the results beside its figures."""
    names = list(files.shipped("paper")) if paper.lower() == "all" else [paper]
    papers = [as_bundled(load_paper(name)) for name in names]
    for absent in [chosen for chosen in papers if len(papers) > 1 and not can_run(chosen)]:
        note(f"Skipping {absent.name}: a bundle lacks its kernels.")
        papers.remove(absent)
    # pandas and matplotlib take a second to load, and only this command needs them.
    from trapsim.commands.reproduce import reproduce as reproduce_paper

    folder = out or default_folder(paper.lower())
    for chosen in papers:
        reproduce_paper(chosen, quick, folder / chosen.name if len(papers) > 1 else folder, force)


@app.command()
def attack(
    system: SystemName,
    out: Out = None,
    force: Force = False,
    backend: Backend = BACKEND,
    gem5: Gem5Path = None,
) -> None:
    """Run a system's probes, under it and under their controls."""
    chosen = load_system(system)
    folder = out or default_folder("attack", chosen.name)
    attack_system(chosen, folder, force, gem5_for(backend, gem5))


@app.command()
def crosscheck(
    system: Annotated[
        list[str] | None,
        typer.Option(metavar="S1,S2", help="By default all of the machine's ISA."),
    ] = None,
    workload: Annotated[
        list[str] | None,
        typer.Option(metavar="W1,W2", help="By default kernel operations and applications."),
    ] = None,
    machine: MachineName = None,
    settings: Settings = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Moves addresses and pages.")] = 1,
    gem5: Gem5Path = None,
    timeout: Timeout = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Run the same points on QEMU and on gem5, and show where they differ."""
    found = find_gem5(gem5)
    # pandas and matplotlib take a second to load.
    from trapsim.commands.crosscheck import crosscheck as compare_backends
    from trapsim.config.crosscheck import pairs_of

    given = split_assignments(settings or ())
    pairs = pairs_of(found, system or (), workload or (), machine, given, seed)
    compare_backends(pairs, out or default_folder("crosscheck"), force, timeout or float("inf"))


@app.command()
def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    system: Annotated[
        str | None, typer.Option(help="By default native on both ISAs, kvm on x86-64, and huko.")
    ] = None,
    settings: Settings = None,
    repeats: Annotated[int, typer.Option(min=1, max=99, help="Runs to take the median of.")] = 3,
    machine: MachineName = None,
    gem5: Gem5Path = None,
) -> None:
    """Measure the simulator's own speed, and gem5's if there is one."""
    found = find_gem5(gem5) if named_gem5(gem5) else None
    measure_speed(system, split_assignments(settings or ()), repeats, as_json, machine, found)


@app.command()
def bundle(
    out: Annotated[Path, typer.Option(help="NAME.tar.gz, or a new folder.")] = Path(
        "trapsim-bundle.tar.gz"
    ),
    workload: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Also pack this workload's packages. Repeatable."),
    ] = None,
) -> None:
    """Pack the built simulator and guests, to run where nothing can be compiled."""
    from trapsim.commands.bundle import bundle as write_bundle

    write_bundle(out, workload or ())


@app.command()
def doctor(gem5: Gem5Path = None) -> None:
    """Check that this host has what trapsim needs."""
    examine_host(gem5)


def main() -> None:
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # spare nohup
            signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="trapsim")
    except TrapsimError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        note(f"error: {where}{error.strerror or error}")
        sys.exit(1)
