# SPDX-License-Identifier: GPL-2.0-only
"""pack_tools.py LIBRARY.def TOOL.tool...: assembly that holds the tools' object files.

It also names each kernel symbol that they use, so that the kernel's link finds the addresses.
"""

import re
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64


def kernel_symbols(tool: Path, library: set[str]) -> set[str]:
    with tool.open("rb") as file:
        elf = ELFFile(file)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        called = {
            symbols[relocation["r_info_sym"]].name
            for table in elf.iter_sections("SHT_RELA")
            for relocation in table.iter_relocations()
            if relocation["r_info_type"] == ENUM_RELOC_TYPE_x64["R_X86_64_PLT32"]
        }
    undefined = {symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"}
    if "secpod_tool" not in {symbol.name for symbol in symbols} - undefined:
        sys.exit(f"error: {tool.stem}.c must define `const struct secpod_tool secpod_tool`.")
    imported = undefined - library - {""}
    # Until the kernel patches it, a call through pv_ops names this function.
    if calls := sorted(name.replace("BUG_func", "pv_ops") for name in imported & called):
        sys.exit(
            f"error: {tool.stem}.c calls the kernel ({', '.join(calls)}), whose code cannot run "
            "in the secure space. Use the library of runtime/tool.h."
        )
    return imported


def assembly(tools: list[Path], library: set[str]) -> list[str]:
    imports = sorted({name for tool in tools for name in kernel_symbols(tool, library)})
    lines = [".section .rodata"]
    for i, tool in enumerate(tools):
        lines += [f'.Ltool{i}: .asciz "{tool.stem}"', ".balign 8"]
        lines += [f'.Lstart{i}: .incbin "{tool}"', f".Lend{i}:"]
    lines += [f'.Lname{i}: .asciz "{name}"' for i, name in enumerate(imports)]
    lines += [".balign 8", ".globl secpod_tool_files", "secpod_tool_files:"]
    lines += [f".quad .Ltool{i}, .Lstart{i}, .Lend{i} - .Lstart{i}" for i in range(len(tools))]
    lines += [".quad 0, 0, 0"]
    lines += [".data", ".balign 8", ".globl secpod_tool_imports", "secpod_tool_imports:"]
    lines += [f".quad .Lname{i}, {name}, 0" for i, name in enumerate(imports)]
    return [*lines, ".quad 0, 0, 0"]


if __name__ == "__main__":
    offered = set(re.findall(r"^OFFER\((\w+)\)", Path(sys.argv[1]).read_text(), re.MULTILINE))
    print("\n".join(assembly([Path(name) for name in sys.argv[2:]], offered)))
