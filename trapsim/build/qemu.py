# SPDX-License-Identifier: BSD-3-Clause
"""QEMU with our patches, and its own cache plugin as the peer for `trapsim bench`."""

import sys

from trapsim.build.cache import Artifact, content_key, source_files
from trapsim.build.steps import Steps, cores, tool_version
from trapsim.build.upstream import lay_over, overlay_files, qemu_tarball, unpack
from trapsim.paths import ROOT, cache_dir

CONFIGURE = (
    "--target-list=aarch64-softmmu,x86_64-softmmu",
    "--with-devices-aarch64=trapsim",
    "--with-devices-x86_64=trapsim",
    "--without-default-features",
    "--without-default-devices",
    "--enable-tcg",
    "--enable-plugins",
    "--enable-fdt=system",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-werror",
    "--disable-debug-info",
    "--disable-qom-cast-debug",
    "--disable-stack-protector",
)
TARGETS = ("qemu-system-aarch64", "qemu-system-x86_64", "contrib/plugins/libcache.so")


def _settings() -> list[str]:
    return [qemu_tarball().version, tool_version("gcc"), *CONFIGURE]


def artifact() -> Artifact:
    return Artifact("qemu", content_key(_settings(), source_files("qemu-plugins/qemu/**/*")))


def build(lock: int) -> None:
    steps = Steps("qemu", lock)
    # Its build folder remembers the interpreter.
    tree = cache_dir() / "work" / f"qemu-{content_key([*_settings(), sys.executable])}"
    unpack(qemu_tarball(), tree, steps)
    patches = source_files("qemu-plugins/qemu/patches/*.patch")
    wanted = artifact()
    lay_over(tree, patches, overlay_files(ROOT / "qemu-plugins/qemu/overlay"))

    objects = tree / "objects"
    objects.mkdir(exist_ok=True)
    if not (objects / "configured").exists():
        steps.run(
            "configuring", ["../configure", f"--python={sys.executable}", *CONFIGURE], objects
        )
        (objects / "configured").touch()
    steps.run("compiling", ["ninja", f"-j{cores()}", *TARGETS], objects)
    wanted.publish([*(objects / name for name in TARGETS), tree / "include/qemu/qemu-plugin.h"])
