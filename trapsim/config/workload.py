# SPDX-License-Identifier: BSD-3-Clause
"""A workload: the packages and host files that the guest gets, and the commands that it runs."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from trapsim.config import files
from trapsim.config.declared import Declared
from trapsim.config.machine import flatten, shipped_machines
from trapsim.config.parameters import Parameter
from trapsim.errors import InputError

ELF_MACHINES = {"EM_AARCH64": "aarch64", "EM_X86_64": "x86_64"}
MOST_COMMAND_BYTES = 100_000  # Linux takes 128 KiB in one argument
MERGED_TABLES = ("arguments", "environment")


def _is_pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _stays_inside(pattern: str) -> str:
    if ".." in pattern.split("/") or not pattern.strip("/"):
        raise ValueError("expected a path in the guest, without '..'")
    return pattern.strip("/")


Isa = Literal["aarch64", "x86_64"]
Line = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=MOST_COMMAND_BYTES)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Package = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9+.-]+$")]
RegionName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.-]*$", max_length=48)]


class Command(files.Record):
    # A string goes to the shell. A list is a program's path and its arguments.
    run: Line | Annotated[tuple[Line, ...], Field(min_length=1)]
    # Empty for a command that is not timed, or that marks its own regions.
    region: RegionName = "main"
    # It runs at the other end of the network.
    client: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_string(cls, given: Any) -> Any:
        return files.lower_keys(given, "a command") if isinstance(given, dict) else {"run": given}

    @property
    def arguments(self) -> tuple[str, ...]:
        return ("/bin/sh", "-c", self.run) if isinstance(self.run, str) else self.run


class Workload(files.Record):
    name: str
    description: str = ""
    packages: tuple[Package, ...] = ()
    keep: tuple[Annotated[str, AfterValidator(_stays_inside)], ...] = ()
    files: tuple[Path, ...] = ()
    arguments: dict[Variable, Declared] = {}
    environment: dict[Variable, Line | int] = {}
    setup: tuple[Line, ...] = ()
    commands: Annotated[tuple[Command, ...], Field(min_length=1)]
    expect: tuple[Annotated[str, AfterValidator(_is_pattern)], ...] = ()
    # Its work depends on the time that it reads, so no point of a sweep can ride on another.
    is_self_timed: bool = False
    kernel_arguments: tuple[Annotated[str, StringConstraints(pattern=r"^[!-~]{1,100}$")], ...] = ()
    # By default, any.
    isas: tuple[Isa, ...] = ()
    disk: bool = False
    network: bool = False
    # The disk's, which the one module ext4 serves.
    file_system: Literal["ext4", "ext3"] = "ext4"
    # Shell lines that fill /disk while it is still in memory. The file system starts as its copy.
    disk_setup: tuple[Line, ...] = ()
    # The run ends by unmounting the disk, and fails unless e2fsck finds it clean.
    check_disk: bool = False
    # Archives of the guest kernel's own source that appear in /data, on x86-64.
    kernel_source: tuple[Literal["linux-fs.tar", "linux-lib.tar"], ...] = ()
    # Parameters of the machine that it needs, unless the user sets them otherwise.
    settings: dict[str, bool | int | float | str] = {}
    # It runs in the host of a virtual machine, on x86-64, and starts one with /trapsim/start-vm.
    on_host: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.has_client and not self.network:
            raise ValueError("a command with client = true needs network = true")
        if self.has_own_file_system and not self.disk:
            raise ValueError("file_system, disk_setup and check_disk need disk = true")
        if self.kernel_source and self.isas != ("x86_64",):
            raise ValueError('kernel_source needs isas = ["x86_64"]')
        if self.on_host and self.isas != ("x86_64",):
            raise ValueError('on_host needs isas = ["x86_64"]')
        if self.on_host and (self.network or self.kernel_source):
            raise ValueError("on_host goes with no network and no kernel_source")
        if self.on_host and self.has_own_file_system:
            raise ValueError("a host's disk is blank: drop file_system, disk_setup and check_disk")
        if not self.possible_isas:
            raise ValueError("a disk or a network needs x86_64 among the isas")
        return self

    @property
    def possible_isas(self) -> tuple[Isa, ...]:
        equipped: tuple[Isa, ...] = ("x86_64",) if self.disk or self.network else get_args(Isa)
        return tuple(isa for isa in equipped if isa in self.isas or not self.isas)

    @property
    def has_own_file_system(self) -> bool:
        return bool(self.disk_setup) or self.check_disk or self.file_system != "ext4"

    @property
    def has_client(self) -> bool:
        return any(command.client for command in self.commands)

    def own_parameters(self) -> dict[str, Parameter]:
        named = {f"workload.{name.lower()}": value for name, value in self.arguments.items()}
        return {name: declared.as_parameter(name) for name, declared in named.items()}


def _inherit(merged: files.Table, table: files.Table, folder: Path) -> None:
    for key, value in table.items():
        if key == "files" and isinstance(value, list):
            merged[key] = [
                Path(os.path.normpath(folder / files.users_path(name))) for name in value
            ]
        elif (
            key == "settings" and isinstance(value, dict) and isinstance(merged.get(key, {}), dict)
        ):
            merged[key] = merged.get(key, {}) | dict(flatten(value))
        elif key in MERGED_TABLES and isinstance(value, dict) and isinstance(merged.get(key), dict):
            for name, given in value.items():
                inherited = merged[key].get(name)
                keeps_kind = isinstance(inherited, dict) and not isinstance(given, dict)
                merged[key][name] = {**inherited, "default": given} if keeps_kind else given
        else:
            merged[key] = value


def load_workload(name: str) -> Workload:
    path = files.find("workload", name)
    merged: files.Table = {}
    for ancestor, table in files.lineage("workload", path):
        _inherit(merged, table, ancestor.parent)
    workload = files.validate(Workload, {"name": path.stem} | merged, path)
    for file in workload.files:
        if not file.is_file() and not file.is_dir():
            raise InputError(f"{path} names {file}, which is not a file or a folder.")
    if len({file.name for file in workload.files}) != len(workload.files):
        raise InputError(f"{path}: two of its files have the same name. Rename one.")
    return workload


def isa_of(program: Path) -> str | None:
    """None if it is not an ELF file."""
    with program.open("rb") as file:
        try:
            machine = str(ELFFile(file).header["e_machine"])
        except ELFError:
            return None
    return ELF_MACHINES.get(machine, machine.removeprefix("EM_").lower())


def workload_of_program(command_line: str, isa: str) -> Workload:
    try:
        name, *arguments = shlex.split(command_line)
    except ValueError:
        raise InputError('--exec takes "PROGRAM ARGS", with every quote closed.') from None
    program = files.users_path(name).absolute()
    if not program.is_file():
        raise InputError(f"--exec: there is no file {program}.")
    if (found := isa_of(program)) != isa:
        what = f"is built for {found}" if found else "is not an ELF program"
        fitting = shipped_machines([found or ""])
        other = f", or give --machine one of {', '.join(fitting)}" if fitting else ""
        raise InputError(
            f"--exec: {program} {what}, and the machine is {isa}. "
            f"Build it with {isa}-linux-gnu-gcc{other}."
        )
    table = {
        "name": program.name,
        "files": [program],
        "commands": [[f"/data/{program.name}", *arguments]],
    }
    return files.validate(Workload, table, program)
