# SPDX-License-Identifier: BSD-3-Clause
"""The guest kernel: one build an ISA, with the folders of guest/ laid over it."""

import sys
from dataclasses import dataclass
from pathlib import Path

from trapsim.build import host, linux_sample
from trapsim.build.cache import Artifact, content_key, source_files
from trapsim.build.steps import Steps, cores, tool_version
from trapsim.build.upstream import lay_over, linux_tarball, overlay_files, unpack
from trapsim.errors import TrapsimError
from trapsim.paths import ROOT, cache_dir

CROSS_PREFIX = host.CROSS_PREFIX
CONFIGS = ("guest/*/common.config", "guest/*/aarch64.config")
PATCHES = "guest/*/patches/*.patch"
UNUSED = ("drivers/gpu/drm/amd/include/*", "tools/testing/*", "arch/*/boot/dts/*/*.dts*")
ENVIRONMENT = {
    "ARCH": "arm64",
    "CROSS_COMPILE": CROSS_PREFIX,
    # The image must not depend on who built it, or when.
    "KBUILD_BUILD_TIMESTAMP": "Wed Jan 1 00:00:00 UTC 2020",
    "KBUILD_BUILD_USER": "trapsim",
    "KBUILD_BUILD_HOST": "trapsim",
    "KBUILD_BUILD_VERSION": "1",
}


@dataclass(frozen=True)
class Port:
    architecture: str
    goals: tuple[str, ...]
    image: str
    has_sample: bool = False


PORTS = {
    "aarch64": Port("arm64", ("Image",), "arch/arm64/boot/Image"),
    "x86_64": Port("x86", ("vmlinux", "modules"), "Image", has_sample=True),
}


def _environment(isa: str) -> dict[str, str]:
    return ENVIRONMENT | {"ARCH": PORTS[isa].architecture, "CROSS_COMPILE": f"{isa}-linux-gnu-"}


def _settings(isa: str) -> list[str]:
    compiler = tool_version(f"{isa}-linux-gnu-gcc")
    return [linux_tarball().version, compiler, *_environment(isa).values()]


def _folders(isa: str) -> list[Path]:
    """A folder that has a configuration for some ISA is kept to those that it has one for."""
    isas_of = {
        folder: [name for name in PORTS if (folder / f"{name}.config").exists()]
        for folder in sorted(ROOT.glob("guest/*"))
    }
    return [folder for folder, isas in isas_of.items() if isa in isas or not isas]


def _files(isa: str, *patterns: str) -> list[Path]:
    names = [folder.name for folder in _folders(isa)]
    return source_files(*(f"guest/{name}/{pattern}" for pattern in patterns for name in names))


def _configs(isa: str) -> list[Path]:
    return _files(isa, "common.config", f"{isa}.config")


def artifact(isa: str = "aarch64") -> Artifact:
    files = _configs(isa) + _files(isa, "patches/*.patch", "overlay/**/*")
    files += source_files("guest/include/**/*")
    sample = [*linux_sample.FOLDERS, *linux_sample.UNITS] if PORTS[isa].has_sample else []
    return Artifact(f"linux-{isa}", content_key([*_settings(isa), *sample], files))


def _configure(tree: Path, steps: Steps, isa: str) -> None:
    wanted = "".join(path.read_text() for path in _configs(isa))
    (tree / "trapsim.config").write_text(wanted)
    steps.run("configuring", ["make", "KCONFIG_ALLCONFIG=trapsim.config", "allnoconfig"], tree)
    actual = (tree / ".config").read_text().splitlines()
    enabled = {line.partition("=")[0] for line in actual}
    for line in wanted.splitlines():
        is_lost = line.startswith("CONFIG_") and line not in actual
        is_forced = line.endswith(" is not set") and line.split()[1] in enabled
        if is_lost or is_forced:
            raise TrapsimError(f"the kernel's configuration did not take '{line}'.")


def build(lock: int, isa: str = "aarch64") -> None:
    port = PORTS[isa]
    steps = Steps("linux", lock, _environment(isa))
    tree = cache_dir() / "work" / f"linux-{isa}-{content_key(_settings(isa))}"
    unpack(linux_tarball(), tree, steps, UNUSED)
    files = overlay_files(*(folder / "overlay" for folder in _folders(isa)))
    files |= {
        f"include/{name}": path for name, path in overlay_files(ROOT / "guest/include").items()
    }
    wanted = artifact(isa)
    lay_over(tree, _files(isa, "patches/*.patch"), files)
    _configure(tree, steps, isa)
    # The scripts of guest/ need this Python's packages.
    steps.run("compiling", ["make", f"-j{cores()}", f"PYTHON3={sys.executable}", *port.goals], tree)
    if "vmlinux" in port.goals:
        steps.run("stripping", [f"{isa}-linux-gnu-strip", "-o", port.image, "vmlinux"], tree)
    # Monitors, whose symbols are not in vmlinux, and modules.
    extras = sorted(tree.glob("trapsim/*/*.elf"))
    if "modules" in port.goals:
        objects = (tree / "modules.order").read_text().split()
        extras += [(tree / name).with_suffix(".ko") for name in objects]
    if port.has_sample:
        extras += linux_sample.write_archives(tree)
    wanted.publish([tree / port.image, tree / "vmlinux", tree / ".config", *extras])
