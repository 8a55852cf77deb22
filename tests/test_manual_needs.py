# SPDX-License-Identifier: BSD-3-Clause
"""The how-tos' blocks that need more than an empty folder. Each test provides it, or skips."""

import os
import pty
import select
import shlex
import shutil
import socket
import subprocess
import tomllib

import pytest

from conftest import built_kernel, gem5_of, trapsim
from manual import HOW_TOS, Reader, blocks_of, ended, skip_if_deleted
from slurm import login_node
from trapsim.paths import ROOT, cache_dir
from trapsim_analysis import load

pytestmark = pytest.mark.long
PATIENCE = 300
# It outlasts the window that the manual gives.
SPEC_STAND_IN = "int main(void) { for (volatile long i = 0; i < 1000000000; i++) {} }"
INIT = """
#include <trapsim/marker.h>
int main(void)
{
    trapsim_begin("empty");
    trapsim_end(0);
    trapsim_marker(TRAPSIM_EXIT, 0, &(union trapsim_payload){0});
}
"""


@pytest.fixture
def found(request, tmp_path):
    """The block that the test is named for, and a reader who has saved its page's files."""
    need = request.node.name.removeprefix("test_with_")
    ((page, block),) = ((p, b) for p in HOW_TOS for b in blocks_of(p) if b.needs == need)
    skip_if_deleted(page)
    reader = Reader(page, tmp_path)
    for each in blocks_of(page):
        if each.file:
            reader.do(each)
    return reader, block


def answers(*command):
    return shutil.which(command[0]) and not subprocess.call(command, stdout=subprocess.DEVNULL)


def skip_if_taken(port):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            pytest.skip(f"port {port} is taken")


def in_a_clone(reader):
    """With a home of its own, and the cache that the other tests use."""
    reader.folder /= "clone"
    if not answers("git", "clone", "--quiet", ROOT, reader.folder):
        pytest.skip("this is no git checkout")
    reader.environment = os.environ | {"HOME": str(reader.folder.parent), "PYTHONPATH": ""}
    reader.environment["TRAPSIM_CACHE"] = str(cache_dir())


def compile_text(text, program, *flags):
    compiler = ["x86_64-linux-gnu-gcc", *flags, "-xc", "-", "-o", program]
    subprocess.run(compiler, input=text, text=True, check=True)


def points_in(folder):
    (result,) = folder.glob("results/*")
    return load(result)["point"].nunique()


def test_with_an_idle_host(found, tmp_path):
    reader, block = found
    printed = reader.do(block)
    assert "Mean error of" in printed and "gzip" in printed
    assert "base" in tomllib.loads((tmp_path / "host.toml").read_text())


def test_with_a_terminal(found):
    reader, block = found
    ours, theirs = pty.openpty()
    with ended(reader.start(block, stdin=theirs, stdout=theirs)) as process:
        seen = b""
        while b"guest# " not in seen:
            assert select.select([ours], [], [], PATIENCE)[0], seen
            seen += os.read(ours, 1)
        os.write(ours, b"exit\n")
        assert process.wait(PATIENCE) == 0


def test_with_a_debugger(found, tmp_path):
    reader, block = found
    skip_if_taken(1234)
    with ended(reader.start(block, stderr=subprocess.PIPE)) as process:
        advice = next(line for line in process.stderr if " -x " in line)
        steps = ("break hypersec_trap", "continue", "delete", "detach")
        command = [*shlex.split(advice), "-batch", "-nx", *(f"-ex={step}" for step in steps)]
        printed = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=PATIENCE)
        assert "in hypersec_trap" in printed
        assert process.wait(PATIENCE) == 0


def test_with_root(found):
    reader, block = found
    if not answers("sudo", "--non-interactive", "apt-get", "--version"):
        pytest.skip("sudo cannot run apt-get without a password")
    in_a_clone(reader)
    reader.do(block)
    assert list(reader.folder.glob("results/*/report.html"))


def test_with_a_container_engine(found):
    reader, block = found
    if not answers("docker", "info"):
        pytest.skip("no container engine answers `docker info`")
    in_a_clone(reader)
    reader.environment = os.environ
    reader.do(block)
    assert list(reader.folder.glob("results/*/report.html"))


def test_with_a_spec_run_folder(found, tmp_path):
    reader, block = found
    (folder,) = tomllib.loads((tmp_path / "gcc-166.toml").read_text())["files"]
    (tmp_path / folder).mkdir(parents=True)
    compile_text(SPEC_STAND_IN, tmp_path / folder / "gcc_base.mine")
    reader.do(block)
    (result,) = tmp_path.glob("results/*")
    user = load(result).query("metric == 'instructions' and context == 'user'")["value"]
    assert list(user) == pytest.approx([1e9, 1e9], abs=100)


def test_with_slurm(found, tmp_path):
    reader, block = found
    with login_node(tmp_path) as added:
        reader.environment |= added
        reader.do(block)
    assert "JobId=" in (tmp_path / "slurmctld.log").read_text()
    assert points_in(tmp_path) == 18


def test_with_a_bundle(found, tmp_path):
    reader, block = found
    skip_if_taken(8786)
    assert trapsim("bundle", "--out", tmp_path / "trapsim-bundle").returncode == 0
    reader.environment["PYTHONPATH"] = ""
    reader.do(block)
    assert points_in(tmp_path) == 18


def test_with_gem5_for_arm(found, tmp_path):
    reader, block = found
    (folder := tmp_path / "gem5/build/ARM").mkdir(parents=True)
    (folder / "gem5.opt").symlink_to(gem5_of("aarch64").path)
    reader.environment |= {"HOME": str(tmp_path), "TRAPSIM_CACHE": str(cache_dir())}
    reader.do(block)
    assert len(list(tmp_path.glob("results/*"))) == 2
    assert list(tmp_path.glob("results/*/report.html"))


def test_with_gem5_for_x86(found, tmp_path):
    reader, block = found
    (tmp_path / "gem5.opt").symlink_to(gem5_of("x86_64").path)
    (tmp_path / "gem5-ext").symlink_to(ROOT / "gem5-ext")
    (tmp_path / "vmlinux").symlink_to(built_kernel("kvm-shadow") / "Image")
    compile_text(INIT, tmp_path / "init", "-static", f"-I{ROOT}/guest/include")
    archive = ["cpio", "--create", "--format=newc", "--file=initramfs.cpio"]
    subprocess.run(archive, input=b"init\n", cwd=tmp_path, check=True)
    reader.environment["PATH"] += f":{tmp_path}"
    assert " instructions" in reader.do(block)
    assert "Run /init as init process" in (tmp_path / "m5out/system.terminal").read_text()
