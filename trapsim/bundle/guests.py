# SPDX-License-Identifier: BSD-3-Clause
"""Which archives of Debian packages a bundle's guests get."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from email.message import Message

from trapsim.build.debian import ARCHITECTURES, private_apt
from trapsim.build.packages import PackageArchive
from trapsim.bundle.papers import without_workloads
from trapsim.config import files
from trapsim.config.paper import load_paper, points_of
from trapsim.config.point import Point
from trapsim.config.workload import Workload, load_workload
from trapsim.errors import InputError
from trapsim.guest import packages as guest_packages
from trapsim.guest.packages import Selection

ISA = "aarch64"


@dataclass(frozen=True)
class Guests:
    # Each with the packages that were asked for, of which the rest are dependencies.
    archives: Sequence[tuple[Selection, PackageArchive]]
    left_out: dict[str, list[str]]


def describe(packages: Sequence[str]) -> dict[str, Message]:
    """Each from the lists of the first ISA that has it."""
    described: dict[str, Message] = {}
    for isa in ARCHITECTURES:
        if missing := [name for name in packages if name not in described]:
            with private_apt(isa) as apt:
                described |= {fields["Package"]: fields for fields in apt.describe(missing)}
    return described


def non_free(packages: Sequence[str]) -> list[str]:
    """Debian's main depends on nothing outside itself, so dependencies need no look."""
    described = describe(packages)
    if missing := [name for name in packages if name not in described]:
        with private_apt(ISA) as apt:
            apt.require(missing)
    # Outside main, a section is named with its area, as in "non-free/admin".
    free = {name for name, fields in described.items() if "/" not in fields["Section"]}
    return sorted(set(packages) - free)


def _of_papers(left_out: Collection[str]) -> Iterator[Point]:
    """Workloads that share a boot share one archive too."""
    for name in files.shipped("paper"):
        paper = without_workloads(load_paper(name), left_out)
        for experiment in paper.all_experiments.values():
            yield from points_of(paper, experiment, experiment.quick)


def choose_guests(own: Sequence[Workload]) -> Guests:
    """For the shipped workloads that are free, and for the user's own."""
    shipped = [load_workload(name) for name in files.shipped("workload")]
    barred = set(non_free(sorted({name for job in (*own, *shipped) for name in job.packages})))
    for job in own:
        if its := barred.intersection(job.packages):
            raise InputError(
                f"the workload {job.name} needs {min(its)}, which is non-free, "
                "and a bundle holds free software only. Leave out that --workload."
            )
    left_out = {job.name: sorted(its) for job in shipped if (its := barred & {*job.packages})}
    wanted = [guest_packages.FIRMWARE, guest_packages.FILE_SYSTEM_TOOL]
    wanted.append(guest_packages.FILE_SYSTEM_CHECKER)
    wanted += [guest_packages.vmm(isa) for isa in ARCHITECTURES]
    wanted.append(guest_packages.vmm("x86_64", has_pci=True))
    for job in (*shipped, *own):
        for isa in job.possible_isas:
            wanted += guest_packages.of_commands(job, isa)
    for point in _of_papers(left_out):
        wanted += guest_packages.of_point(point)
    free = (each for each in dict.fromkeys(wanted) if barred.isdisjoint(each.packages))
    return Guests([(selection, selection.archive()) for selection in free], left_out)
