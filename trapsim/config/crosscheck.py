# SPDX-License-Identifier: BSD-3-Clause
"""The points that `trapsim crosscheck` runs on both backends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from trapsim.backends.gem5_binary import Gem5
from trapsim.config import files
from trapsim.config.paper import Settings, Variant, in_one_boot
from trapsim.config.point import Point, resolve
from trapsim.config.system import load_system
from trapsim.config.workload import load_workload
from trapsim.errors import InputError
from trapsim.paths import ROOT

DEFAULTS = ROOT / "configs/crosscheck.toml"


class Pair(NamedTuple):
    qemu: Point
    gem5: Point


class _Variant(Variant):
    leaves_out: tuple[str, ...] = ()  # of the default workloads


class _Defaults(files.Record):
    workloads: tuple[str, ...]
    settings: Settings
    systems: dict[str, _Variant]


def _names(given: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for text in given for name in text.split(",")))


def pairs_of(
    gem5: Gem5,
    systems: Sequence[str] = (),
    workloads: Sequence[str] = (),
    machine: str | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 1,
) -> list[Pair]:
    """A setting of one system or one workload goes only to the points that have it."""
    defaults = files.validate(_Defaults, files.read(DEFAULTS), DEFAULTS)
    variants = {
        name.lower(): defaults.systems.get(name.lower(), _Variant(system=name))
        for name in _names(systems) or defaults.systems
    }
    jobs = [load_workload(name) for name in _names(workloads) or defaults.workloads]
    if len({job.name for job in jobs}) < len(jobs):
        raise InputError("two of the workloads have the same name. Rename one.")
    given = {**({} if workloads else defaults.settings), **(settings or {})}

    loaded = {name: load_system(variant.system) for name, variant in variants.items()}
    owned = {key for system in loaded.values() for key in system.own_parameters()}
    owned |= {key for job in jobs for key in job.own_parameters()}
    pairs = []
    for name, variant in variants.items():
        system = loaded[name].model_copy(update={"name": name})
        kept = [job for job in jobs if job.name not in variant.leaves_out]
        for job in jobs if workloads else [in_one_boot("+".join(j.name for j in kept), kept)]:
            foreign = owned - {*system.own_parameters(), *job.own_parameters()}
            own = {key: value for key, value in given.items() if key not in foreign}
            point = resolve(system, job, machine, own | variant.settings, seed=seed, gem5=gem5)
            pairs.append(Pair(replace(point, gem5=None), point))
    return pairs
