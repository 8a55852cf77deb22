# SPDX-License-Identifier: BSD-3-Clause
"""A file's code, as GNU objdump reads it."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

OBJDUMP = "x86_64-linux-gnu-objdump"
# After a marker, or an LKGS, objdump would lose its way. Neither touches memory.
UNKNOWN, NOP = re.compile(rb"\x0f\x04\x5a\x00|\xf2\x0f\x00\xf7"), b"\x0f\x1f\x40\x00"
HEADING = re.compile(r"^\w+ <(.*)>:$", re.MULTILINE)
PREFIXES = r"(?:(?:lock|rep\w*|[cdes]s|data16|notrack|rex\S*) )*"
LINE = re.compile(rf"^ *(\w+):\t{PREFIXES}(\S+) *([^\s#]*)(?: <(\w+)>)?", re.MULTILINE)


class Instruction(NamedTuple):
    address: int
    mnemonic: str
    operands: str
    target: str = ""  # of a call or a jump to a function's start


def disassembly(path: Path, *options: str) -> str:
    with tempfile.NamedTemporaryFile() as copy:
        copy.write(UNKNOWN.sub(NOP, path.read_bytes()))
        copy.flush()
        return subprocess.check_output([OBJDUMP, "--disassemble", *options, copy.name], text=True)


def functions(path: Path, *options: str) -> Iterator[tuple[str, list[Instruction]]]:
    parts = HEADING.split(disassembly(path, "--no-show-raw-insn", *options))
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        yield name, [Instruction(int(at, 16), *rest) for at, *rest in LINE.findall(body)]
