# SPDX-License-Identifier: BSD-3-Clause
"""Runs the code blocks of the tutorial and the how-tos, and checks every page's commands."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import test_manual_needs
from manual import HOW_TOS, TUTORIAL, Reader, blocks_of, skip_if_deleted
from trapsim.build import needs, targets
from trapsim.cli import app
from trapsim.errors import InputError
from trapsim.paths import ROOT
from trapsim_analysis import load, overhead

COMMAND = re.compile(r"(?:\./sim|\S*/trapsim) (.*)")
LAUNCHERS_OWN = {"test", "lint", "labs", "python"}
# These check all of their input before they ask for a build. The last two build nothing.
CHECKED = {"run", "sweep", "shell", "walk", "attack", "reproduce", "validate", "list", "example"}


def lines_of(block):
    return block.text.replace("\\\n", " ").splitlines() if block.language == "sh" else []


def arguments_of(line):
    """Those that the line gives to trapsim, if any."""
    words = shlex.split(found[1], comments=True) if (found := COMMAND.search(line)) else []
    return [] if not words or words[0] in LAUNCHERS_OWN else words


def name_of(page):
    return str(page.relative_to(ROOT))


def follow(page, folder):
    """Does what a reader of the page would, and returns what that printed."""
    reader = Reader(page, folder)
    return "".join(reader.do(block) for block in blocks_of(page) if not block.needs)


def test_the_tutorial_leads_to_the_figure_that_it_describes(tmp_path):
    assert "checksum" in follow(TUTORIAL, tmp_path)
    assert (tmp_path / "scatter.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "results/scatter/report.html").exists()
    first = load(tmp_path / "results/first").query("region == 'updates'")
    counts = first.groupby("metric")["value"].sum()
    assert 0.4 < counts["walks"] / counts["operations"] < 0.6
    cost = overhead(load(tmp_path / "results/scatter").query("region == 'updates'"))
    mean = cost.groupby("tlb.l2.entries")["value"].mean()
    assert mean[256] > mean[1024] > 4 * abs(mean[4096])


def runs_something(page):
    return not all(block.needs or block.file for block in blocks_of(page))


@pytest.mark.long
@pytest.mark.parametrize("page", list(filter(runs_something, HOW_TOS)), ids=name_of)
def test_a_how_to_works(page, tmp_path):
    skip_if_deleted(page)
    assert follow(page, tmp_path)


@pytest.mark.parametrize("page", [TUTORIAL, *HOW_TOS], ids=name_of)
def test_no_block_is_passed_over(page):
    blocks = list(blocks_of(page))
    assert page.read_text().count("```") == 2 * len(blocks)
    for block in blocks:
        assert block.file or block.language in ("sh", "python"), block.place
        assert not block.needs or hasattr(test_manual_needs, f"test_with_{block.needs}")


class AcceptedError(Exception):
    """The command has checked its input, and asks for a build."""


@pytest.fixture
def check_input(monkeypatch, tmp_path):
    """Runs a command in an empty folder, as far as its first build."""

    def stop(*_):
        raise AcceptedError

    monkeypatch.setattr(targets, "ensure", stop)
    monkeypatch.setattr(needs, "library_of", stop)
    monkeypatch.chdir(tmp_path)

    def check(arguments):
        done = CliRunner().invoke(app, arguments)
        if isinstance(done.exception, InputError):
            raise done.exception
        assert done.exit_code == 0 or isinstance(done.exception, AcceptedError), (arguments, done)

    return check


def parse(arguments):
    typer.main.get_command(app).commands[arguments[0]].make_context("trapsim", arguments[1:])


def has_commands(page):
    return any(arguments_of(line) for block in blocks_of(page) for line in lines_of(block))


@pytest.mark.parametrize(
    "page",
    list(filter(has_commands, [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])),
    ids=name_of,
)
def test_every_command_is_accepted(page, check_input):
    """One that has needs, or that reads an earlier simulation's result, is only parsed."""
    skip_if_deleted(page)
    results = []
    for block in blocks_of(page):
        if block.file:
            Path(block.file).write_text(block.text)
        for line in lines_of(block):
            if arguments := arguments_of(line):
                parse(arguments)
                reads_a_result = any(f"{folder}/" in line for folder in results)
                if arguments[0] in CHECKED and not block.needs and not reads_a_result:
                    check_input(arguments)
                results += re.findall(r"--out (\S+)", line)
            elif not block.needs and re.match(r"\S+-gcc |seq ", line):  # these make inputs
                subprocess.run(["bash", "-c", line], check=True)


@pytest.mark.parametrize(
    "line",
    [
        "./sim run --system kvm --workload gzip --set tlb.l2.entrys=512",
        "./sim sweep --system native --workload gzip --vary nested_tlb.entries=8,16",
        "./sim run --system native --exec ./absent",
        "./sim walk --system kvm-shadow --machine juno-a57",
    ],
)
def test_that_check_notices_a_wrong_command(line, check_input):
    with pytest.raises(InputError):
        check_input(arguments_of(line))
