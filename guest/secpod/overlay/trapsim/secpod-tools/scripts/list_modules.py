# SPDX-License-Identifier: GPL-2.0-only
"""list_modules.py MODULE.o...: the list of tools/code-integrity.c, as C.

For each page of a module's code it has the hash before loading. For each place that the kernel's
loader may write, a site, it has every form that the loader may leave there.
A module may use the exports of those that are named before it.
"""

import hashlib
import struct
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from io import BytesIO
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
    owner: int = 0


@dataclass(frozen=True)
class Form:
    code: bytes
    references: tuple[Reference, ...] = ()


@dataclass
class Site:
    length: int
    forms: list[Form]  # the first is the file's own

    @property
    def is_relocation(self) -> bool:
        """Nothing but a field that the file leaves zero."""
        first, *others = self.forms
        is_one_field = [field.bytes for field in first.references] == [self.length]
        return is_one_field and not others and not any(first.code)


class Module:
    def __init__(self, elf: ELFFile, number: int, imports: Mapping[str, Reference]) -> None:
        self.number, self.imports = number, imports
        self.sections = list(elf.iter_sections())
        self.contents = [section.data() for section in self.sections]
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

    def own(self, index: int, offset: int) -> Reference:
        """To a place in this module. The caller says where the field is."""
        field = Reference(0, 0, False, "DATA", offset, owner=self.number)
        if index in self.starts:
            region, start = self.starts[index]
            return replace(field, target=region, addend=start + offset)
        section = self.sections[index]
        target = "PER_CPU" if section.name == ".data..percpu" else "DATA"
        return replace(field, target=target, extent=section["sh_size"])

    def exports(self) -> dict[str, Reference]:
        exported = {
            self.pointee(place)
            for place in self.relocations
            if self.sections[place[0]].name == ".export_symbol"
        }
        return {
            symbol.name: self.own(*place)
            for symbol in self.symbols
            if symbol["st_info"]["bind"] == "STB_GLOBAL"
            and (place := (symbol["st_shndx"], symbol["st_value"])) in exported
        }

    def reference(self, place: Place, at: int) -> Reference:
        relocation = self.relocations[place]
        symbol = self.symbols[relocation["r_info_sym"]]
        if symbol.name == "__this_module":
            field = Reference(0, 0, False, "DATA", 0, extent=1, owner=self.number)
        elif symbol["st_shndx"] == "SHN_UNDEF":
            field = self.imports.get(symbol.name, Reference(0, 0, False, "EXPORT", 0, symbol.name))
        else:
            field = self.own(symbol["st_shndx"], symbol["st_value"])
        size, is_relative = RELOCATIONS[relocation["r_info_type"]]
        addend = field.addend + relocation["r_addend"]
        return replace(field, at=at, bytes=size, is_relative=is_relative, addend=addend)

    def form(self, place: Place, length: int) -> Form:
        index, start = place
        fields = [at for at in range(length) if (index, start + at) in self.relocations]
        return Form(
            self.contents[index][start : start + length],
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
        *_, flags, length, new_length = ALT_INSTR.unpack_from(module.contents[index], offset)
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


def c_reference(field: Reference) -> str:
    return (
        f'{{ "{field.symbol}", {field.addend}, {field.extent}, {field.at}, {field.bytes}, '
        f"{field.is_relative:d}, TO_{field.target}, {field.owner} }}"
    )


def c_form(form: Form) -> str:
    references = c_array("reference", [c_reference(field) for field in form.references])
    return f"{{ {c_bytes(form.code)}, {references}, {len(form.code)} }}"


class Tables:
    """What many places share is stored once, so that a large module fits the tools' memory."""

    def __init__(self) -> None:
        self.kinds: dict[Reference, int] = {}
        self.choices: dict[tuple[Form, ...], int] = {}

    def c_relocation(self, offset: int, field: Reference) -> str:
        kind = self.kinds.setdefault(replace(field, addend=0), len(self.kinds))
        return f"{{ {offset}, {kind}, {field.addend} }}"

    def c_site(self, offset: int, site: Site) -> str:
        choice = self.choices.setdefault(tuple(site.forms), len(self.choices))
        return f"{{ forms_{choice}, {len(site.forms)}, {site.length}, {offset} }}"

    def c_definitions(self) -> str:
        kinds = ",\n".join(c_reference(kind) for kind in self.kinds)
        lines = [f"static const struct reference relocation_kinds[] = {{\n{kinds} }};"]
        for forms, choice in self.choices.items():
            items = ", ".join(c_form(form) for form in forms)
            lines.append(f"static const struct form forms_{choice}[] = {{ {items} }};")
        return "\n".join(lines)


def c_region(module: Module, region: str, sites: dict[Place, Site], tables: Tables) -> str:
    code = padded(module.regions[region], PAGE_BYTES)
    pages = [code[at : at + PAGE_BYTES] for at in range(0, len(code), PAGE_BYTES)]
    digests = [f"{{ {c_bytes(hashlib.sha256(page).digest())} }}" for page in pages]
    patched, relocated = [], []
    for (index, offset), site in sites.items():
        name, start = module.starts[index]
        if name == region and site.is_relocation:
            relocated.append(tables.c_relocation(start + offset, site.forms[0].references[0]))
        elif name == region:
            patched.append(tables.c_site(start + offset, site))
    parts = {"digest": digests, "site": patched, "relocation": relocated}
    return "{ " + ",\n".join(c_array(kind, items, "\n") for kind, items in parts.items()) + " }"


def c_module(name: str, module: Module, tables: Tables) -> str:
    sites = sites_of(module)
    for (index, offset), following in pairwise(sites):
        if following < (index, offset + sites[index, offset].length):
            sys.exit(
                f"error: {name}.c cannot be listed: two of the loader's patches overlap "
                f"at {module.sections[index].name}+{offset:#x}. Rewrite the code there."
            )
    regions = ",\n".join(c_region(module, region, sites, tables) for region in module.regions)
    return f'{{ "{name.replace("-", "_")}",\n{regions} }}'


def c_list(paths: list[Path]) -> str:
    tables, entries = Tables(), []
    exports: dict[str, Reference] = {}
    for number, path in enumerate(paths):
        module = Module(ELFFile(BytesIO(path.read_bytes())), number, exports)
        entries.append(c_module(path.stem, module, tables))
        exports = exports | module.exports()
    listed = ",\n".join(entries)
    return (
        f"{tables.c_definitions()}\nstatic const struct listed_module listed[] = {{\n{listed} }};"
    )


if __name__ == "__main__":
    print(c_list([Path(name) for name in sys.argv[1:]]))
