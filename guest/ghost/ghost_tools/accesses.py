# SPDX-License-Identifier: BSD-3-Clause
"""Finds the accesses in machine code whose addresses may not have been masked.

It shares nothing with the pass. It follows, along every path of a function, which registers and
stack slots hold a safe address: a mask's result, the stack pointer or a constant, plus a constant.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ghost_tools.listing import Instruction

# The kinds of unmasked access. The first three are expected in compiled code.
PER_CPU, TYPE_CHECK, BIT_OFFSET, UNMASKED = "per-cpu", "type-check", "bit-offset", "unmasked"

MEMORY = re.compile(r"(%gs:)?(-?0x\w+)?\((%\w+)?(,%\w+,\d)?\)")
NAMES = {
    **{f"%{n}": f"%r{x}x" for x in "abcd" for n in (f"r{x}x", f"e{x}x", f"{x}x", f"{x}l", f"{x}h")},
    **{f"%{n}": f"%r{x}" for x in ("si", "di", "bp") for n in (f"r{x}", f"e{x}", x, f"{x}l")},
    **{f"%r{number}{size}": f"%r{number}" for number in range(8, 16) for size in ("", *"dwb")},
}
CALLERS = frozenset(f"%r{name}" for name in ("ax", "cx", "dx", "si", "di", 8, 9, 10, 11))
ONLY_READS = re.compile(r"(cmp|test|bt|push)[bwlq]?$|out")
# The registers that an instruction writes without naming them.
UNNAMED = {
    r"i?(mul|div)|cmpxchg\d+b|rd(tsc|msr|pmc|pkru)|xgetbv|cpuid": ("%rax", "%rdx"),
    r"cpuid|rdtscp": ("%rbx", "%rcx"),
    r"cmpxchg|cltq|cwtl": ("%rax",),
    r"cltd|cqto": ("%rdx",),
}
WRITES_BOTH = re.compile(r"xchg|xadd")
NO_ACCESS = re.compile(r"lea|nop|prefetch|invlpg|ud1")
BIT_OPERATION = re.compile(r"bt[crs]?$")
# Assembly that inline assembly calls, and that keeps the caller's other registers.
KEEP_REGISTERS = ("__sw_hweight32", "__sw_hweight64")
ENDS_PATH = ("jmp", "ret", "int3", "ud2")

Safe = frozenset[str]
AT_ENTRY: Safe = frozenset({"%rsp"})


class Effect(NamedTuple):
    """`made` becomes safe if all of `sources` are."""

    needed: tuple[str, ...]
    kind: str  # of an access that is unmasked whatever is safe
    lost: Safe
    made: str
    sources: tuple[str, ...]
    moves_stack: bool


def _accesses(mnemonic: str, operands: str) -> tuple[tuple[str, ...], str]:
    found = [] if NO_ACCESS.match(mnemonic) else MEMORY.findall(operands)
    if "%gs:" in operands:
        return (), PER_CPU if any(base and base != "%rip" for _, _, base, _ in found) else ""
    if mnemonic == "add" and re.fullmatch(r"-0x4\(%\w+\),%r1[01]d", operands):
        return (), TYPE_CHECK
    if any(index for *_, index in found):
        return (), UNMASKED
    is_far = found and BIT_OPERATION.match(mnemonic) and operands.startswith("%")
    bases = tuple(base for _, _, base, _ in found if base not in ("%rip", "%dx"))
    return bases, BIT_OFFSET if is_far else ""


def _is_slot(operand: str) -> bool:
    return operand.endswith("(%rsp)")


def _flow(mnemonic: str, first: str, last: str) -> tuple[str, tuple[str, ...]]:
    """What a safe address moves to, and from."""
    if mnemonic in ("mov", "movq", "movabs") and first.startswith("$"):
        return NAMES.get(last, last if _is_slot(last) else ""), ()
    if last not in NAMES.values() and not _is_slot(last):
        return "", ()
    if mnemonic == "mov" or mnemonic.startswith("cmov"):
        return last, (first,) if mnemonic == "mov" else (first, last)
    if mnemonic in ("add", "sub") and first.startswith("$"):
        return last, (last,)
    place = MEMORY.fullmatch(first)
    if mnemonic == "lea" and place and not place[4]:
        return last, () if place[3] == "%rip" else (place[3],)
    return "", ()


def _written(mnemonic: str, parts: Sequence[str]) -> set[str]:
    written = set() if ONLY_READS.match(mnemonic) else {NAMES.get(parts[-1], parts[-1])}
    if mnemonic == "call":
        return set(CALLERS)
    if WRITES_BOTH.match(mnemonic):
        written.add(NAMES.get(parts[0], parts[0]))
    if len(parts) == 1 or mnemonic.startswith("cmpxchg"):
        written.update(*(names for kind, names in UNNAMED.items() if re.match(kind, mnemonic)))
    return written


@cache
def _effect(mnemonic: str, operands: str) -> Effect:
    parts = re.split(r",(?![^(]*\))", operands)
    return Effect(
        *_accesses(mnemonic, operands),
        frozenset(_written(mnemonic, parts) - {"%rsp"}),
        *_flow(mnemonic, parts[0], parts[-1]),
        moves_stack=mnemonic.startswith(("push", "pop")) or parts[-1] == "%rsp",
    )


def _masked_register(code: Sequence[Instruction], index: int) -> str:
    """If a mask ends at that index."""
    if code[index].mnemonic != "cmovb" or index < 3:
        return ""
    copy, bit, comparison, choice = code[index - 3 : index + 1]
    given, _, result = choice.operands.partition(",")
    is_mask = (
        copy[1:3] == ("mov", choice.operands)
        and bit[1:3] == ("bts", f"$0x27,{result}")
        and comparison.mnemonic == "cmp"
        and comparison.operands.endswith(f"(%rip),{given}")
    )
    return result if is_mask else ""


def _after(safe: Safe, effect: Effect, masked: str) -> Safe:
    made = masked or (effect.made if safe.issuperset(effect.sources) else "")
    if effect.moves_stack:
        safe = frozenset(place for place in safe if not _is_slot(place))
    safe -= effect.lost
    return safe | {made} if made else safe


def _safe_before_each(code: Sequence[Instruction]) -> list[Safe | None]:
    """Code that no jump leads to, such as a fault's fix-up, starts with only the stack safe."""
    index_at = {f"{instruction.address:x}": index for index, instruction in enumerate(code)}
    before: list[Safe | None] = [None] * len(code)
    # Some functions ask for their frame's address, and so keep the stack pointer twice.
    has_frame = any(instruction[1:3] == ("mov", "%rsp,%rbp") for instruction in code[:4])
    targets = {index_at.get(i.operands) for i in code if i.mnemonic[0] == "j"}
    for start in sorted(range(len(code)), key=lambda index: index > 0 and index in targets):
        is_new = before[start] is None and not code[start].mnemonic.startswith(("nop", "int3"))
        paths = (
            [(start, AT_ENTRY | {"%rbp"} if start and has_frame else AT_ENTRY)] if is_new else []
        )
        while paths:
            index, safe = paths.pop()
            while index < len(code):
                if (known := before[index]) is not None:
                    if known <= safe:
                        break
                    safe &= known
                before[index] = safe
                _, mnemonic, operands, target = code[index]
                # In a module, a jump that awaits its relocation seems to lead to what follows it.
                if mnemonic[0] == "j" and index_at.get(operands, index + 1) != index + 1:
                    paths.append((index_at[operands], safe))
                if mnemonic in ENDS_PATH:
                    break
                if target in KEEP_REGISTERS:
                    safe -= {"%rax"}
                elif mnemonic[0] != "j":
                    safe = _after(safe, _effect(mnemonic, operands), _masked_register(code, index))
                index += 1
    return before


def unmasked_accesses(code: Sequence[Instruction]) -> Iterator[tuple[Instruction, str]]:
    """Each with its kind."""
    for instruction, safe in zip(code, _safe_before_each(code), strict=True):
        if "(" in instruction.operands or "%gs:" in instruction.operands:
            effect = _effect(*instruction[1:3])
            if not (safe or AT_ENTRY).issuperset(effect.needed):
                yield instruction, UNMASKED
            elif effect.kind:
                yield instruction, effect.kind
