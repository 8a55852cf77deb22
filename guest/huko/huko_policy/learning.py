# SPDX-License-Identifier: BSD-3-Clause
"""What the hypervisor wrote on its console, in the policy's own names."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from .image import ALLOCATED_BY, KERNEL_SYMBOLS, PAGE_RECORDS, SLAB, merged
from .language import BASES, Span
from .places import KERNEL_MAP, Build, Ranges

HEX = r"([0-9a-f]+)"
LESSON = re.compile(rf"huko: lesson ([012]) {HEX} {HEX} {HEX} {HEX}\.")
CACHE = re.compile(rf"huko: cache {HEX} is (\S+)\.$", re.MULTILINE)
ALARM = re.compile(rf"huko: alarm: (.*), place (?:0x)?{HEX}")
CLASS_KIND = 0xFF << 56


class UnnamedError(Exception):
    """No exception can name it."""


def _around(ranges: Ranges, value: int) -> tuple[int, str]:
    found = ranges.around(value)
    if found is None:
        raise UnnamedError
    return found[0][0], str(found[1])


def _object(kind: int, span: Span, build: Build, caches: Mapping[int, str]) -> tuple[str, Span]:
    if kind == PAGE_RECORDS:
        return "page", span
    if kind & CLASS_KIND == ALLOCATED_BY:
        return f"allocated-by:{_around(build.functions, kind - ALLOCATED_BY)[1]}", span
    if kind & CLASS_KIND == SLAB:
        if kind not in caches:
            raise UnnamedError
        return f"slab:{caches[kind]}", span
    origin = KERNEL_MAP if kind == KERNEL_SYMBOLS else 0
    start, name = _around(build.variables, origin + span[0])
    return f"symbol:{name}", (origin + span[0] - start, origin + span[1] - start)


def _statement(
    lesson: tuple[int, ...], build: Build, caches: Mapping[int, str]
) -> tuple[str, Span | None]:
    kind, site, what, start, end = lesson
    _, function = _around(build.functions, site)
    if kind == 0:
        name, span = _object(what, (start, end), build, caches)
        return f"write {function} {name}", span
    first, other = _around(build.functions, what)
    if kind == 1:
        if first != what:
            raise UnnamedError
        return f"call {function} {other}", None
    base, offset = divmod(start, 1 << 32)
    return f"stack {function} {other} {BASES[base]}", (offset, offset + end - start)


def proposal(policy: str, console: str, build: Build) -> str:
    """The policy that the run had, and after it an exception for each act that it would refuse."""
    caches = {int(kind, 16): name for kind, name in CACHE.findall(console)}
    spans: dict[str, list[Span]] = defaultdict(list)
    unnamed = 0
    for found in LESSON.findall(console):
        try:
            statement, span = _statement(tuple(int(n, 16) for n in found), build, caches)
            spans[statement] += [span] if span else []
        except UnnamedError:
            unnamed += 1
    lines = [
        " ".join([statement, *(f"{start}..{end}" for start, end in merged(spans[statement]))])
        for statement in sorted(spans)
    ]
    kinds = Counter(line.split()[0] for line in lines)
    counts = ", ".join(f"{kinds[kind]} {kind}" for kind in ("write", "call", "stack"))
    notes = [f"# Proposed by a learning run: {counts}. Read them before you use them."]
    if unnamed:
        notes.append(
            f"# {unnamed} more acts were by a module or on an object that has no name here."
        )
    return "\n".join([policy.rstrip("\n"), "", *notes, *lines, ""])


def alarms_in(console: str, build: Build) -> str:
    lines = []
    for alarm, place in ALARM.findall(console):
        found = build.functions.around(int(place, 16))
        where = f", with the guest at {found[1]}+{int(place, 16) - found[0][0]:#x}" if found else ""
        lines.append(f"{alarm}{where}\n")
    return "".join(lines)
