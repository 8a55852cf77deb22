# SPDX-License-Identifier: BSD-3-Clause
"""`trapsim list`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from trapsim.config import files
from trapsim.config.machine import Machine, load_machine
from trapsim.config.metrics import all_metrics
from trapsim.config.paper import load_paper
from trapsim.config.parameters import PARAMETERS, Parameter
from trapsim.config.system import all_systems
from trapsim.config.workload import load_workload
from trapsim.errors import unknown
from trapsim.terminal import show, show_table

Rows = Iterator[tuple[str, ...]]


def _systems() -> Rows:
    yield "system", "ISA", "baseline", "description"
    for system in all_systems():
        yield system.name, ", ".join(system.isas), system.baseline, system.description


def _workloads() -> Rows:
    yield "workload", "arguments, for --set", "description"
    for workload in map(load_workload, files.shipped("workload")):
        parameters = workload.own_parameters().values()
        shown = (f"{p.name}={p.kind.show(p.default or 0)}" for p in parameters)
        isa, *others = workload.possible_isas
        only = "" if others else f" ({isa} only)"
        yield workload.name, "\n".join(shown), workload.description + only


def _machines() -> Rows:
    yield "machine", "ISA", "description"
    for machine in map(load_machine, files.shipped("machine")):
        yield machine.name, machine.isa, machine.description


def _defaults(parameter: Parameter, machines: Sequence[Machine]) -> str:
    """One value if every machine has it, or else a line for each value."""
    holders = defaultdict(list)
    for machine in machines:
        if parameter.isa in ("", machine.isa):
            value = machine.settings.get(parameter.name, parameter.default or 0)
            holders[parameter.kind.show(value)].append(machine.name)
    if len(holders) == 1:
        return next(iter(holders))
    return "\n".join(f"{value}: {', '.join(names)}" for value, names in holders.items())


def _parameters() -> Rows:
    machines = [load_machine(name) for name in files.shipped("machine")]
    yield "parameter", "takes", "default, by machine", "description"
    own = [p for system in all_systems() for p in system.own_parameters().values()]
    for p in (*PARAMETERS.values(), *own):
        only = f" For {p.isa} only." if p.isa else ""
        yield p.name, p.kind.unit, _defaults(p, machines), p.description + only


def _metrics() -> Rows:
    yield "metric", "unit", "description"
    own = [metric for system in all_systems() for metric in system.own_metrics().values()]
    for metric in (*all_metrics().values(), *own):
        yield metric.name, metric.unit, metric.description


def _attacks() -> Rows:
    yield "attack", "system", "description"
    for system in all_systems():
        for name, attack in system.attacks.items():
            yield name, system.name, attack.description


def _papers() -> Rows:
    yield "paper", "figures", "title"
    for paper in map(load_paper, files.shipped("paper")):
        names = dict.fromkeys(figure.part_of or name for name, figure in paper.figures.items())
        yield paper.name, ", ".join(names), paper.title


LISTINGS: dict[str, Callable[[], Rows]] = {
    "systems": _systems,
    "workloads": _workloads,
    "machines": _machines,
    "params": _parameters,
    "metrics": _metrics,
    "attacks": _attacks,
    "papers": _papers,
}


def _as_markdown(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    # pandas takes a second to load.
    import pandas as pd

    from trapsim_analysis.tables import Table

    cells = [[cell.replace("\n", "; ") for cell in row] for row in rows]
    return Table("", "", pd.DataFrame(cells, columns=list(columns))).markdown()


def show_listing(what: str, as_markdown: bool = False) -> None:
    if what.lower() not in LISTINGS:
        raise unknown("list", what, LISTINGS)
    columns, *rows = LISTINGS[what.lower()]()
    if as_markdown:
        show(_as_markdown(columns, rows).rstrip())
    else:
        show_table("", columns, rows, text_columns=len(columns))
