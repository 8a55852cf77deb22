# SPDX-License-Identifier: BSD-3-Clause
"""Parts of the kernel's source, for workloads to unpack and to compile."""

import re
import tarfile
from collections.abc import Iterable
from pathlib import Path

# File systems that are neither built nor patched: 420 files.
FOLDERS = (
    *("9p", "adfs", "affs", "autofs", "befs", "bfs", "coda", "cramfs", "efs", "exfat", "ext2"),
    *("fat", "freevxfs", "hfs", "hfsplus", "hpfs", "isofs", "jffs2", "minix", "omfs", "qnx4"),
    *("qnx6", "romfs", "squashfs", "sysv", "udf", "ufs"),
)
# Of lib/. They are built, and need at most 130 headers each, where most files need several hundred.
UNITS = (
    *("base64", "bcd", "clz_ctz", "cmdline", "ctype", "decompress", "earlycpio", "errseq"),
    *("hexdump", "list_sort", "llist", "memweight", "plist", "sort"),
)
ARCHIVES = ("linux-fs.tar", "linux-lib.tar")
# Kbuild leaves it out of an object's record.
CONFIGURATION = "include/generated/autoconf.h"


def _write(archive: Path, tree: Path, names: Iterable[str]) -> None:
    with tarfile.open(archive, "w", format=tarfile.GNU_FORMAT) as output:
        for name in sorted(names):
            entry = tarfile.TarInfo(name)
            entry.size, entry.mtime = (tree / name).stat().st_size, 1
            with (tree / name).open("rb") as content:
                output.addfile(entry, content)


def _sources_of(tree: Path, unit: str) -> list[str]:
    record = (tree / f"lib/.{unit}.o.cmd").read_text()
    return [f"lib/{unit}.c", *re.findall(r"^  (\S+\.h) \\$", record, re.MULTILINE)]


def write_archives(tree: Path) -> list[Path]:
    """Into the tree of a kernel that has been built."""
    unpacked = (path for folder in FOLDERS for path in (tree / "fs" / folder).iterdir())
    compiled = {CONFIGURATION, *(name for unit in UNITS for name in _sources_of(tree, unit))}
    archives = [tree / name for name in ARCHIVES]
    _write(archives[0], tree, (str(path.relative_to(tree)) for path in unpacked))
    _write(archives[1], tree, compiled)
    return archives
