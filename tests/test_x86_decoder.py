# SPDX-License-Identifier: BSD-3-Clause
"""Our x86-64 slots against the GNU disassembler's text, on the kernel's code."""

import random
import re
import subprocess
from functools import cache

import pytest

from trapsim.build.targets import ensure

FLAGS, TEMPORARY, RSP = 16, 17, 4
NUMBERS = {
    name: number
    for number, stem in enumerate(["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"])
    for name in (f"r{stem}", f"e{stem}", stem, stem.rstrip("x") + "l", stem.rstrip("x") + "h")
} | {f"r{number}{size}": number for number in range(8, 16) for size in ("", "d", "w", "b")}
IS_NARROW = re.compile(r"[a-d][lhx]|(sp|bp|si|di)l?|r\d+[wb]")

# What each does to its first operand, and to the flags. It reads its other operands.
FORMS = {
    r"mov|movabs|movzx|movsx|movsxd|lea": ("w", ""),
    r"add|sub|and|or|xor|inc|dec|neg|shl|shr|sar": ("rw", "w"),
    r"adc|sbb": ("rw", "rw"),
    r"not|bswap": ("rw", ""),
    r"cmp|test|bt": ("r", "w"),
    r"cmov.+": ("rw", "r"),
    r"set.+": ("w", "r"),
    r"push|call|jmp": ("r", ""),
    r"j(?!mp|.cxz).+": ("r", "r"),
    r"pop": ("w", ""),
}
STACK_KINDS = {"push": "store", "call": "store", "pop": "load"}


@cache
def form_of(mnemonic):
    return next((form for names, form in FORMS.items() if re.fullmatch(names, mnemonic)), None)


def registers_in(text):
    return {NUMBERS[word] for word in re.findall(r"\b[a-z]\w+", text) if word in NUMBERS}


def expected(mnemonic, operands, use, flags):
    first, *others = operands
    read, written = set().union(*map(registers_in, others)), set()
    kinds = {"load"} if mnemonic != "lea" and any(re.search(r"\[|:", o) for o in others) else set()
    if re.search(r"\[|:", first):
        read |= registers_in(first)
        kinds |= {kind for letter, kind in (("r", "load"), ("w", "store")) if letter in use}
    else:
        written |= registers_in(first) if "w" in use else set()
        if "r" in use or IS_NARROW.fullmatch(first):
            read |= registers_in(first)
    if mnemonic in ("xor", "sub") and others == [first] and not IS_NARROW.fullmatch(first):
        read = set()
    if mnemonic in STACK_KINDS:
        read.add(RSP)
        kinds.add(STACK_KINDS[mnemonic])
    if re.match("j|call", mnemonic):
        kinds.add("branch")
    read |= {FLAGS} if "r" in flags else set()
    written |= {FLAGS} if "w" in flags else set()
    return kinds, read, written


@pytest.fixture(scope="module")
def kernel_code():
    kernel = ensure("linux-x86_64")["linux-x86_64"] / "vmlinux"
    command = ["x86_64-linux-gnu-objdump", "-d", "-j.text", "-Mintel", "--insn-width=15"]
    command += ["--no-addresses", "--stop-address=0xffffffff81200000", kernel]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^\t([0-9a-f ]+?) *\t(\S+) *([^#<\n]*)", listing, re.MULTILINE)
    return sorted({(code.replace(" ", ""), name, text.strip()) for code, name, text in rows})


def decode(model_programs, encodings):
    command = [model_programs / "decode-dump", "x86_64"]
    text = subprocess.check_output(command, input="\n".join(encodings), text=True)
    for line in text.splitlines():
        kinds, *registers = line.split(";")
        numbers = ({int(word) for word in part.split()} - {TEMPORARY} for part in registers)
        yield set(re.findall("load|store|branch", kinds)), *numbers


def test_the_kernels_common_instructions_agree(model_programs, kernel_code):
    cases = [
        (code, name, text, form)
        for code, name, text in kernel_code
        # System registers and far branches have slots of their own.
        if (form := form_of(name)) and not re.search(r"\b([cd]r\d|[c-gs]s\b(?!:)|FWORD)", text)
    ]
    assert len(cases) > 0.9 * len(kernel_code) > 50_000
    decoded = decode(model_programs, [code for code, *_ in cases])
    wrong = [
        (name, text, ours)
        for (_, name, text, form), ours in zip(cases, decoded, strict=True)
        if ours != expected(name, text.split(","), *form)
    ]
    assert wrong[:10] == []


def test_any_bytes_decode_to_registers_that_the_core_has(model_programs):
    generator = random.Random(64)
    encodings = [generator.randbytes(15).hex() for _ in range(20_000)]
    decoded = list(decode(model_programs, encodings))
    assert len(decoded) == len(encodings)
    assert {*range(17), 18, *range(32, 48)} == set().union(*(r | w for _, r, w in decoded))
