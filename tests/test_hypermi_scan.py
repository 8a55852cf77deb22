# SPDX-License-Identifier: BSD-3-Clause
"""The scan of a host's text, on code whose privileged instructions are known."""

import runpy
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

SCRIPT = Path(__file__).parents[1] / "guest/hypermi/overlay/trapsim/hypermi/scripts/scan_text.py"
scan_text = runpy.run_path(str(SCRIPT))
OBJDUMP = "x86_64-linux-gnu-objdump"

SAMPLE = """
    .text
    .globl _start
_start:
    mov %rax, %cr0                  # 0
    mov %r9, %cr3                   # 3, with a prefix
    mov %rdi, %cr4                  # 7
    lidt 0x12345678(%rbx)           # 10
    vmrun                           # 17
    lmsw %ax                        # 20
    mov %cr3, %rax                  # harmless, as are the next four
    mov %rax, %cr2
    sidt (%rax)
    vmmcall
    xgetbv
    mov %rax, %cr8                  # a move to CR0, from its second byte
    mov $0xd8220f00, %eax           # one to CR3 in its operand
    wrmsr
patched:                            # 49
    .skip 8, 0x90

    .section .altinstr_replacement, "ax"
replacement:
    nop
    mov %rsi, %cr3

    .section .altinstructions, "a"
    .long patched - ., replacement - ., 0
    .byte 8, 4

    .section .rodata
    .globl hypermi_scan
hypermi_scan:
    .skip ROOM
    .size hypermi_scan, ROOM
"""


def link(folder, room):
    source, image = folder / "sample.s", folder / "sample"
    source.write_text(SAMPLE.replace("ROOM", str(room)))
    compiler = ["x86_64-linux-gnu-gcc", "-nostdlib", "-static", "-o", image, source]
    subprocess.run(compiler, check=True)
    return image


def test_each_site_is_recorded_with_its_operand(tmp_path):
    image = link(tmp_path, 68)
    scan_text["record"](image, *scan_text["scan_kernel"](OBJDUMP, image))
    with image.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".rodata").data()
    assert scan_text["COUNTS"].unpack(table[:12]) == (7, 2, 1)
    sites = list(scan_text["SITE"].iter_unpack(table[12:]))
    # The offset, the second byte, the length and the instruction.
    assert [site[:4] for site in sites] == [
        (0, 0x22, 3, 5),
        (4, 0x22, 3, 6),
        (7, 0x22, 3, 7),
        (10, 0x01, 7, 2),
        (17, 0x01, 3, 10),
        (20, 0x01, 3, 4),
        (50, 0x22, 3, 6),
    ]
    assert [site[4] for site in sites if site[1] == 0x22] == [0, 9, 7, 6]


def test_a_table_that_is_too_small_stops_the_build(tmp_path):
    image = link(tmp_path, 67)
    with pytest.raises(SystemExit, match=r"7 privileged instructions\. Raise"):
        scan_text["record"](image, *scan_text["scan_kernel"](OBJDUMP, image))


@given(st.lists(st.sampled_from([0x0F, 0x22, 0x01, 0xD8, 0x0A])), st.lists(st.just(0x0F)))
def test_an_encoding_is_found_wherever_it_lies(before, after):
    code = bytes([*before, 0x0F, 0x22, 0xD8, *after])
    assert (100 + len(before), scan_text["MOV_CR3"]) in scan_text["encodings"](code, 100)
