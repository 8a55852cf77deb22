# SPDX-License-Identifier: BSD-3-Clause
"""Timing part of an unmodified program, as the stand-ins for SPEC and Kraken do."""

import pytest

HERTZ = 2.5e9
WINDOWS = """
base = "bzip2"
commands = [{ region = "", run = '''
for s in 0.2 0.5; do echo "echo w; sleep 1; echo go; sleep $s; echo stop; sleep 1"; done > pauses
window short,long w go stop sh pauses
window late '' go stop echo go stop 2>&1
window failed '' '' '' false 2>&1
window bzip2 'block 1:' 'block 2:' 'final combined' bzip2 -1 -vv -k prose
bzip2 -dc prose.bz2 | cmp - prose && echo 'bzip2: the text came back'
''' }]
"""


@pytest.fixture(scope="module")
def result(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("workload") / "windows.toml"
    path.write_text(WINDOWS)
    settings = {"memory.size": "128M", "memory.touched": 0, "workload.percent": 2}
    return run("native", path, settings, "--machine=sandy-bridge")


@pytest.mark.parametrize(("region", "seconds"), [("short", 0.2), ("long", 0.5)])
def test_a_window_is_the_time_between_two_texts(result, region, seconds):
    assert result.total(region)["cycles"] / HERTZ == pytest.approx(seconds, abs=0.005)


def test_a_window_that_timed_nothing_says_why(result):
    assert "echo did not print 'stop' in its turn" in result.output
    assert "false failed" in result.output


def test_a_stand_in_times_its_last_block_alone(result):
    """That block is 8 kB of the 108, and bzip2 spends some hundreds of instructions a byte."""
    assert 100 < result.total("bzip2")["instructions"] / 8000 < 1000
