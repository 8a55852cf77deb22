# SPDX-License-Identifier: BSD-3-Clause
"""The manual's code blocks, and a reader who follows them.

A page's blocks run in order in an empty folder: `sh` in Bash, and `python` as a script. A comment
on the line before a block changes that:

    <!-- file: NAME -->    saves the block as that file
    <!-- needs: NAME -->   leaves it to test_with_NAME in test_manual_needs.py
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

import pytest

from conftest import DELETED, TRAPSIM
from trapsim.paths import ROOT

TUTORIAL = ROOT / "docs/tutorial.md"
HOW_TOS = sorted(ROOT.glob("docs/how-to/*.md"))
BLOCK = re.compile(r"^(?:<!-- (file|needs): ([^\n]+) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)
LAUNCHER = f"""#!/bin/sh
[ "$1" = python ] && shift && exec {shlex.quote(sys.executable)} "$@"
exec {shlex.join(TRAPSIM)} "$@"
"""


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    file: str
    needs: str


def blocks_of(page):
    text = page.read_text()
    for found in BLOCK.finditer(text):
        mark, value, language, code = found.groups()
        line = text.count("\n", 0, found.start()) + 1
        marked = (value if mark == kind else "" for kind in ("file", "needs"))
        yield Block(f"{page.name}:{line}", language, code, *marked)


def skip_if_deleted(page):
    if DELETED and re.search(DELETED, page.read_text(), re.I):
        pytest.skip("it names a system that has been deleted")


class Reader:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        (folder / "sim").write_text(LAUNCHER)
        (folder / "sim").chmod(0o755)
        self.environment = os.environ | {
            "PYTHONPATH": f"{ROOT}:{ROOT}/analysis",
            "TRAPSIM_POINTS": str(folder / "points"),
        }

    def start(self, block, **streams):
        runners = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
        command = [*runners[block.language], block.text]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, process_group=0, **streams
        )

    def do(self, block):
        """Returns what it printed. What it left running in the background is ended."""
        if block.file:
            (self.folder / block.file).write_text(block.text)
            return ""
        with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
            process = self.start(block, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
            with ended(process):
                status = process.wait()
            output.seek(0)
            errors.seek(0)
            printed = output.read()
            assert status == 0, f"{block.place}\n{printed}{errors.read()}"
        return printed


@contextmanager
def ended(process):
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
