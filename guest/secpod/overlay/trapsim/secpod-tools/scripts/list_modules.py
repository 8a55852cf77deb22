# SPDX-License-Identifier: GPL-2.0-only
"""list_modules.py MODULE.o...: the list of tools/code-integrity.c, as C.

For each page of a module's code it has the hash before loading. For each place that the kernel's
loader may write, a site, it has every form that the loader may leave there.
"""

import hashlib
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

PAGE_BYTES = 4096
CODE = SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_EXECINSTR
# By ELF relocation type: its bytes, and whether it is relative.
RELOCATIONS = {1: (8, False), 2: (4, True), 4: (4, True), 10: (4, False), 11: (4, False)}
RELOCATIONS[24] = (8, True)
REGISTERS = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"]
REGISTERS += [f"r{number}" for number in range(8, 16)]
NOP, INT3, LFENCE, NO_LOCK = b"\x90", b"\xcc", b"\x0f\xae\xe8", b"\x3e"
CALL, JUMP, SHORT_JUMP = b"\xe8", b"\xe9", b"\xeb"
ALT_INSTR = struct.Struct("<iiHHBB")
ALT_FLAG_DIRECT_CALL = 2

# A section's index, and an offset in it.
Place = tuple[int, int]


@dataclass(frozen=True)
class Reference:
    """The fields of `struct reference`."""

    at: int
    bytes: int
    is_relative: bool
    target: str
    addend: int
    symbol: str = ""
    extent: int = 0


@dataclass(frozen=True)
class Form:
    code: bytes
    references: tuple[Reference, ...] = ()


@dataclass
class Site:
    length: int
    forms: list[Form]  # the first is the file's own


class Module:
    def __init__(self, elf: ELFFile) -> None:
        self.sections = list(elf.iter_sections())
        self.symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        self.relocations = {
            (table["sh_info"], relocation["r_offset"]): relocation
            for table in elf.iter_sections("SHT_RELA")
            for relocation in table.iter_relocations()
        }
        # The kernel puts the sections of code one after another, with those of __init apart.
        self.regions = {"TEXT": b"", "INIT_TEXT": b""}
        self.starts: dict[int, tuple[str, int]] = {}
        for index, section in enumerate(self.sections):
            if section["sh_flags"] & CODE == CODE:
                region = "INIT_TEXT" if section.name.startswith(".init") else "TEXT"
                before = padded(self.regions[region], section["sh_addralign"] or 1)
                self.starts[index] = (region, len(before))
                self.regions[region] = before + section.data()

    def reference(self, place: Place, at: int) -> Reference:
        relocation = self.relocations[place]
        symbol = self.symbols[relocation["r_info_sym"]]
        index, addend = symbol["st_shndx"], symbol["st_value"] + relocation["r_addend"]
        field = Reference(at, *RELOCATIONS[relocation["r_info_type"]], "DATA", addend)
        if symbol.name == "__this_module":
            return replace(field, extent=1)
        if index == "SHN_UNDEF":
            return replace(field, target="EXPORT", symbol=symbol.name)
        if index in self.starts:
            region, start = self.starts[index]
            return replace(field, target=region, addend=start + addend)
        section = self.sections[index]
        target = "PER_CPU" if section.name == ".data..percpu" else "DATA"
        return replace(field, target=target, extent=section["sh_size"])

    def form(self, place: Place, length: int) -> Form:
        index, start = place
        fields = [at for at in range(length) if (index, start + at) in self.relocations]
        return Form(
            self.sections[index].data()[start : start + length],
            tuple(self.reference((index, start + at), at) for at in fields),
        )

    def pointee(self, place: Place) -> Place:
        relocation = self.relocations[place]
        symbol = self.symbols[relocation["r_info_sym"]]
        return symbol["st_shndx"], symbol["st_value"] + relocation["r_addend"]

    def entries(self, table: str, step: int) -> Iterator[Place]:
        for index, section in enumerate(self.sections):
            if section.name == table:
                yield from ((index, offset) for offset in range(0, section["sh_size"], step))


def padded(data: bytes, unit: int) -> bytes:
    return data + bytes(-len(data) % unit)


def replacements(original: Form, new: Form, flags: int) -> list[Form]:
    if flags & ALT_FLAG_DIRECT_CALL:
        # A call through a slot of pv_ops becomes a call of what the slot holds, or nothing.
        (slot,) = original.references
        direct = replace(slot, at=1, target="PARAVIRT")
        return [Form(CALL + bytes(4), (direct,)), Form(b"", (replace(direct, at=0, bytes=0),))]
    if new.code == JUMP + bytes(4) and new.references:
        (far,) = new.references
        near = replace(far, bytes=1, addend=far.addend + 3)
        return [new, Form(SHORT_JUMP + bytes(1) + 3 * INT3, (near,))]
    return [new]


def alternatives(module: Module) -> dict[Place, Site]:
    choices: dict[Place, list[tuple[int, Form, int]]] = {}
    for index, offset in module.entries(".altinstructions", ALT_INSTR.size):
        *_, flags, length, new_length = ALT_INSTR.unpack_from(module.sections[index].data(), offset)
        new = module.form(module.pointee((index, offset + 4)), new_length)
        choices.setdefault(module.pointee((index, offset)), []).append((length, new, flags))
    sites = {}
    for place, entries in choices.items():
        length = max(length for length, _, _ in entries)
        original = module.form(place, length)
        # The loader merges the one-byte NOPs that pad a site.
        forms = [replace(original, code=original.code.rstrip(NOP))]
        forms += [form for _, new, flags in entries for form in replacements(original, new, flags)]
        sites[place] = Site(length, forms)
    return sites


def retpoline(module: Module, place: Place) -> Site:
    """A branch to a thunk, which becomes an indirect branch where retpolines are off."""
    length = 5 if module.form(place, 1).code in (CALL, JUMP) else 6
    original = module.form(place, length)
    number = REGISTERS.index(original.references[0].symbol.rpartition("_")[2])
    opcode = original.code[-5:-4]
    branch = b"\x41" * (number // 8) + bytes(
        [0xFF, (0xD0 if opcode == CALL else 0xE0) + number % 8]
    )
    # A conditional jump becomes its opposite, over the indirect one.
    skip = b"" if opcode in (CALL, JUMP) else bytes([0x70 + (opcode[0] & 0xF ^ 1), length - 2])
    codes = [skip + fence + branch for fence in (b"", LFENCE)]
    stop = b"" if opcode == CALL else INT3
    forms = [Form((code + stop)[:length]) for code in codes if len(code) <= length]
    return Site(length, [original, *forms])


def sites_of(module: Module) -> dict[Place, Site]:
    sites = alternatives(module)
    for entry in module.entries(".retpoline_sites", 4):
        sites.setdefault(place := module.pointee(entry), retpoline(module, place))
    for entry in module.entries(".smp_locks", 4):
        place = module.pointee(entry)
        sites.setdefault(place, Site(1, [module.form(place, 1), Form(NO_LOCK)]))
    covered = {
        (index, start + at) for (index, start), site in sites.items() for at in range(site.length)
    }
    for place in module.relocations.keys() - covered:
        if place[0] in module.starts:
            length = module.reference(place, 0).bytes
            sites[place] = Site(length, [module.form(place, length)])
    return {place: site for place, site in sorted(sites.items()) if site.length}


def c_bytes(data: bytes) -> str:
    return '"' + "".join(f"\\x{byte:02x}" for byte in data) + '"'


def c_array(kind: str, items: list[str], between: str = " ") -> str:
    """A pointer and a count."""
    array = f"(const struct {kind}[]){{ {f',{between}'.join(items)} }}" if items else "NULL"
    return f"{array}, {len(items)}"


def c_form(form: Form) -> str:
    references = [
        f'{{ "{field.symbol}", {field.addend}, {field.extent}, {field.at}, {field.bytes}, '
        f"{field.is_relative:d}, TO_{field.target} }}"
        for field in form.references
    ]
    return f"{{ {c_bytes(form.code)}, {c_array('reference', references)}, {len(form.code)} }}"


def c_region(module: Module, region: str, sites: dict[Place, Site]) -> str:
    code = padded(module.regions[region], PAGE_BYTES)
    pages = [code[at : at + PAGE_BYTES] for at in range(0, len(code), PAGE_BYTES)]
    digests = [f"{{ {c_bytes(hashlib.sha256(page).digest())} }}" for page in pages]
    own = [
        f"{{ {c_array('form', [c_form(form) for form in site.forms])}, {site.length}, "
        f"{module.starts[index][1] + offset} }}"
        for (index, offset), site in sites.items()
        if module.starts[index][0] == region
    ]
    return "{ " + c_array("digest", digests, "\n") + ",\n" + c_array("site", own, "\n") + " }"


def c_module(path: Path) -> str:
    with path.open("rb") as file:
        module = Module(ELFFile(file))
        sites = sites_of(module)
        for (index, offset), following in pairwise(sites):
            if following < (index, offset + sites[index, offset].length):
                sys.exit(
                    f"error: {path.stem}.c cannot be listed: two of the loader's patches overlap "
                    f"at {module.sections[index].name}+{offset:#x}. Rewrite the code there."
                )
        regions = ",\n".join(c_region(module, region, sites) for region in module.regions)
    return f'{{ "{path.stem.replace("-", "_")}",\n{regions} }},'


if __name__ == "__main__":
    print("\n".join(c_module(Path(name)) for name in sys.argv[1:]))
