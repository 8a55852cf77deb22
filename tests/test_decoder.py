# SPDX-License-Identifier: BSD-3-Clause
"""Our A64 decoder against the GNU disassembler, on the kernel's code and on random words."""

import random
import re
import struct
import subprocess
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile

from trapsim.build.targets import ensure

TOOLS = "aarch64-linux-gnu-"
SP, LINK, VECTOR, FLAGS = 31, 30, 32, 64

BRANCHES = r"b|b\..+|bl|br|blr|ret|[ct]bn?z"
WRITE_NO_OPERAND = rf"{BRANCHES}|st(?!l?x[rp]).+|cmp|cmn|tst|f?ccm[pn]e?|fcmpe?|prfu?m"
WRITE_TWO_OPERANDS = r"ldn?p|ldpsw|lda?xp"
SET_FLAGS = r"adds|subs|ands|bics|adcs|sbcs|negs|ngcs|cmp|cmn|tst|f?ccm[pn]e?|fcmpe?"
READ_FLAGS = r"b\..+|adcs?|sbcs?|ngcs?|f?csel|cs(inc|inv|neg|etm?)|c(inc|inv|neg)|f?ccm[pn]e?"
READ_THEIR_DESTINATION = (
    r"movk|bfi|bfc|bfxil|f?ml[as]|(s|u|sqd)ml[as]l2?|[su]abal?2?|[su]adalp|[su]r?sra|s[lr]i|bsl|bit"
    r"|bif|tbx|suqadd|usqadd|aes[de]|sha(?!1h)\d.+|.*(shrn|shrun|xtn|xtun|hn|cvtx?n)2"
)
# System instructions have tests of their own, and a table lookup tracks only part of its table.
# The assembler takes SHA-512 for ARMv8.0, which it is not.
LEFT_OUT = r"msr|mrs|sysl?|tlbi|dc|ic|at|tbl|tbx|sha512.+|udf|\.inst"


@cache
def is_(pattern, mnemonic):
    return re.fullmatch(pattern, mnemonic) is not None


def registers_in(text):
    """In order, with None for the zero register."""
    text = re.sub(
        r"v(\d+)\.\w+-v(\d+)",
        lambda m: ",".join(f"v{n}" for n in range(int(m[1]), int(m[2]) + 1)),
        text,
    )
    found = []
    for letter, number in re.findall(r"(?<![\w.#])(w?sp|[wx]zr|[wxbhsdqv])(\d*)\b", text):
        if letter.endswith(("sp", "zr")):
            found.append(SP if letter.endswith("sp") else None)
        elif number:
            found.append(int(number) + (0 if letter in "wx" else VECTOR))
    return found


def expected(mnemonic, operands):
    """The kind, the registers read and the registers written, from the text alone."""
    registers = registers_in(operands)
    written = (
        0 if is_(WRITE_NO_OPERAND, mnemonic) else 2 if is_(WRITE_TWO_OPERANDS, mnemonic) else 1
    )
    if is_(r"ld[1-4]r?", mnemonic):
        written = len(registers_in(operands.partition("}")[0]))
    writes, reads = set(registers[:written]), set(registers[written:])
    fills_a_lane = re.match(r"v\d+\.\w\[|\{.*\}\[", operands) and written
    modifies_in_place = mnemonic in ("orr", "bic") and re.match(r"v\S+ #", operands)
    if is_(READ_THEIR_DESTINATION, mnemonic) or fills_a_lane or modifies_in_place:
        reads.add(registers[0])
    if base := re.search(r"\[(sp|x\d+)(.*\]!|\], )", operands):
        writes.update(registers_in(base[1]))
    writes |= (
        {LINK} if mnemonic in ("bl", "blr") else {FLAGS} if is_(SET_FLAGS, mnemonic) else set()
    )
    reads |= (
        {LINK}
        if (mnemonic, operands) == ("ret", "")
        else {FLAGS}
        if is_(READ_FLAGS, mnemonic)
        else set()
    )
    kinds = {"branch": BRANCHES, "load": "ld.+", "store": "st.+"}
    kind = next((kind for kind, pattern in kinds.items() if is_(pattern, mnemonic)), "")
    return kind, reads - {None}, writes - {None}


def disassemble(words, folder):
    """Those of the words that are ARMv8.0, with their mnemonics and operands."""
    (folder / "words").write_bytes(struct.pack(f"<{len(words)}I", *words))
    command = [f"{TOOLS}objdump", "-D", "-z", "-b", "binary", "-m", "aarch64", folder / "words"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ *\w+:\t(\w{8}) \t(\S+)\t?([^/;\n]*)", listing, re.MULTILINE)
    rows = [row for row in rows if not is_(LEFT_OUT, row[1])]

    # The assembler knows which architecture each belongs to. Give it targets that it can reach.
    source = "".join(
        f"{name} {re.sub(r'(?<![#-])0x[0-9a-f]+ *$', '.', text)}\n" for _, name, text in rows
    )
    command = [f"{TOOLS}as", "-march=armv8-a+crc+crypto", "-o", folder / "words.o"]
    errors = subprocess.run(
        command, input=source, capture_output=True, text=True, check=False
    ).stderr
    refused = {int(line) for line in re.findall(r":(\d+): (?:Error|Warning)", errors)}
    return [
        (int(w, 16), name, text.strip())
        for line, (w, name, text) in enumerate(rows, 1)
        if line not in refused
    ]


def kernel_words():
    with (ensure("linux")["linux"] / "vmlinux").open("rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    return sorted({word for (word,) in struct.iter_unpack("<I", code)})


def random_words():
    generator = random.Random(1)
    classes = [0, 0x0E000000, 0x0E000000, 0x08000000]  # the dense vector and memory classes more
    return [generator.getrandbits(32) | generator.choice(classes) for _ in range(400_000)]


@pytest.mark.parametrize("source", [kernel_words, random_words])
def test_kinds_and_registers_match_the_disassembler(model_programs, tmp_path, source):
    rows = disassemble(source(), tmp_path)
    words = "".join(f"{word:x}\n" for word, _, _ in rows)
    ours = subprocess.run(
        [model_programs / "decode-dump"], input=words, capture_output=True, text=True, check=True
    )
    wrong = {}
    for (word, mnemonic, operands), line in zip(rows, ours.stdout.splitlines(), strict=True):
        kind, reads, writes = line.split(";")
        decoded = kind, set(map(int, reads.split())), set(map(int, writes.split()))
        if decoded != expected(mnemonic, operands):
            wrong[mnemonic] = f"{word:08x} {mnemonic} {operands}: {decoded}"
    assert len(rows) > 50_000
    assert not wrong, "\n".join(wrong.values())
