# SPDX-License-Identifier: BSD-3-Clause
"""The guest's functions, in the form that models/explain/symbols.hpp reads."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from trapsim.config.point import Point

KERNEL, MONITOR, USER = range(3)
LINE_BYTES, PAGE_BYTES = 64, 4096
# What GCC adds to a copy of a function, and what would break a folded stack.
CLONE_SUFFIX = re.compile(r"\.(constprop|isra|part|cold|lto_priv)\b.*")
SEPARATORS = re.compile(r"[\s;]")

Function = tuple[int, int, str]


def _functions(elf: ELFFile) -> list[Function]:
    """Each reaches to the next, since assembly gives its labels no size."""
    code = {
        index: section["sh_addr"] + section["sh_size"]
        for index, section in enumerate(elf.iter_sections())
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
    }
    tables = elf.iter_sections("SHT_SYMTAB")
    symbols = [s for table in tables for s in table.iter_symbols() if s["st_shndx"] in code]
    # Of several names for one place, a function's comes last, and of those the shortest.
    symbols.sort(key=lambda s: (s["st_info"]["type"] == "STT_FUNC", -len(s.name), s.name))
    named = {s["st_value"]: s for s in symbols if s.name and "$" not in s.name}
    starts = sorted(named)
    return [
        (
            start,
            min(end, code[named[start]["st_shndx"]]),
            SEPARATORS.sub("_", CLONE_SUFFIX.sub("", named[start].name)),
        )
        for start, end in zip(starts, [*starts[1:], 1 << 64], strict=False)
    ]


def _line(space: int, start: int, end: int, name: str) -> str:
    return f"{space} {start:x} {end:x} {name}\n" if start < end else ""


@cache
def _image_lines(path: Path, space: int, address: int) -> str:
    """For code that lies in one piece from `address` on."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        moved = address - next(elf.iter_segments("PT_LOAD"))["p_vaddr"]
        return "".join(
            _line(space, start + moved, end + moved, name) for start, end, name in _functions(elf)
        )


@cache
def _linked_monitor_lines(kernel: Path, symbol: str) -> str:
    with kernel.open("rb") as file:
        elf = ELFFile(file)
        origin = elf.get_section_by_name(".symtab").get_symbol_by_name(symbol)[0]["st_value"]
        later = (function for function in _functions(elf) if function[0] >= origin)
        return "".join(_line(MONITOR, at - origin, end - origin, name) for at, end, name in later)


def _program_lines(path: Path) -> Iterator[str]:
    """A program may be loaded anywhere, so its code is known by its bytes."""
    with path.open("rb") as file, suppress(ELFError):
        elf, size = ELFFile(file), path.stat().st_size
        for start, end, name in _functions(elf):
            offset = next(elf.address_offsets(start), size)
            for line in range(
                start - start % LINE_BYTES, min(end, start + size - offset), LINE_BYTES
            ):
                file.seek(max(0, offset + line - start))
                moved = zlib.crc32(file.read(LINE_BYTES)) * PAGE_BYTES + line % PAGE_BYTES - line
                yield _line(
                    USER, max(start, line) + moved, min(end, line + LINE_BYTES) + moved, name
                )


def write_symbols(path: Path, point: Point, built: Mapping[str, Path], kernel_address: int) -> None:
    given = (built["guest-programs"], *point.workload.files)
    programs = [file for top in given for file in (top, *sorted(top.rglob("*"))) if file.is_file()]
    with path.open("w", encoding="utf-8", errors="replace") as output:
        output.write(_image_lines(built["linux"] / "vmlinux", KERNEL, kernel_address))
        if point.system.monitor_image:
            output.write(_image_lines(built["linux"] / point.system.monitor_image, MONITOR, 0))
        if symbol := point.system.monitor_symbol:
            output.write(_linked_monitor_lines(built["linux"] / "vmlinux", symbol))
        for program in programs:
            output.writelines(_program_lines(program))
