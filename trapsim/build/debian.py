# SPDX-License-Identifier: BSD-3-Clause
"""Debian 13's packages, through a private apt state. The host's own is only read."""

import email
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from urllib.parse import unquote

from trapsim.build.cache import locked
from trapsim.build.host import KEYRING
from trapsim.build.steps import Steps
from trapsim.bundle.record import refuse_to_fetch
from trapsim.errors import InputError, TrapsimError, unknown
from trapsim.paths import cache_dir

SUITE = "trixie"
ARCHITECTURES = {"aarch64": "arm64", "x86_64": "amd64"}
DEBIAN_SUITES = {"bookworm", "trixie", "forky", "oldstable", "stable", "testing", "unstable", "sid"}


def host_mirror() -> str:
    """The mirror that the host's apt uses for Debian itself."""
    if chosen := os.environ.get("TRAPSIM_DEBIAN_MIRROR"):
        return chosen
    if not shutil.which("apt-get"):
        raise TrapsimError("the guests are made of Debian's packages: install apt.")
    command = ["apt-get", "indextargets", "--no-release-info", "--format"]
    command += ["$(REPO_URI) $(RELEASE)", "Identifier: Packages", "Component: main"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    rows = (line.split() for line in listing.splitlines())
    mirrors = [row[0] for row in rows if row[-1] in DEBIAN_SUITES]
    if not mirrors:
        raise TrapsimError("apt names no Debian mirror here. Set TRAPSIM_DEBIAN_MIRROR to one.")
    # Other vendors name their suites after Debian's too.
    return min(mirrors, key=lambda mirror: not mirror.rstrip("/").endswith("/debian"))


@dataclass(frozen=True)
class Apt:
    state: Path
    architecture: str
    steps: Steps

    def _command(self, program: str, *arguments: str) -> list[str]:
        options = {
            "Dir::State": self.state,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": self.state / "cache",
            "Dir::Etc::SourceList": self.state / "sources.list",
            "Dir::Etc::SourceParts": self.state / "none",
            "Dir::Etc::Preferences": "/dev/null",
            "Dir::Etc::PreferencesParts": self.state / "none",
            "APT::Architecture": self.architecture,
            "APT::Default-Release": "",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Debug::NoLocking": "true",
        }
        settings = [f"-o{name}={value}" for name, value in options.items()]
        return [program, "-c", str(self.state / "apt.conf"), *settings, *arguments]

    def update(self) -> None:
        for folder in ("lists/partial", "cache/archives/partial", "none"):
            (self.state / folder).mkdir(parents=True, exist_ok=True)
        # The host's hooks would act on the host's own lists.
        (self.state / "apt.conf").write_text("#clear APT::Update;\n#clear APT::Architectures;\n")
        where = f"[arch={self.architecture} signed-by={KEYRING}] {host_mirror()} {SUITE}"
        (self.state / "sources.list").write_text(
            f"deb {where} main non-free\ndeb-src {where} main\n"
        )
        command = self._command("apt-get", "update", "--error-on=any")
        self.steps.run("reading the package lists", command, self.state)
        (self.state / "updated").touch()

    def _fetch(self, what: str, arguments: Sequence[str], folder: Path) -> None:
        command = self._command("apt-get", "--yes", *arguments)
        try:
            self.steps.run(f"fetching {what}", command, folder)
        except TrapsimError:
            # A point release removes the versions that older lists name.
            self.update()
            self.steps.run(f"fetching {what}", command, folder)

    def fetch_source(self, package: str, folder: Path) -> None:
        self._fetch(package, ["source", "--download-only", package], folder)

    def fetch_one(self, package: str, folder: Path) -> None:
        self._fetch(package, ["download", package], folder)

    def require(self, packages: Sequence[str]) -> None:
        listing = subprocess.run(
            self._command("apt-cache", "pkgnames"), capture_output=True, text=True, check=True
        )
        known = set(listing.stdout.split())
        for package in set(packages) - known:
            near = [name for name in known if name[:2] == package[:2]]
            suggestion = str(unknown("Debian package", package, near)).partition(" Known:")[0]
            raise InputError(f"{suggestion} Guests use Debian {SUITE}, main and non-free.")

    def describe(self, packages: Sequence[str]) -> list[Message]:
        """The fields of each package in apt's lists."""
        command = self._command("apt-cache", "show", "--no-all-versions", *packages)
        listing = subprocess.run(command, capture_output=True, check=False).stdout
        return [email.message_from_bytes(part) for part in listing.split(b"\n\n") if part.strip()]

    def fetch_with_dependencies(self, packages: Sequence[str], folder: Path) -> list[Path]:
        (folder / "partial").mkdir(parents=True)
        arguments = [f"-oDir::Cache::Archives={folder}", "install", "--download-only", *packages]
        self._fetch(", ".join(packages), arguments, folder)
        return sorted(folder.glob("*.deb"))


def package_version(package: Path) -> tuple[str, str]:
    name, version, _architecture = unquote(package.stem).split("_")
    return name, version


@contextmanager
def private_apt(isa: str) -> Iterator[Apt]:
    refuse_to_fetch()
    with locked("debian") as lock:
        architecture = ARCHITECTURES[isa]
        apt = Apt(cache_dir() / "apt" / architecture, architecture, Steps("debian", lock))
        if not (apt.state / "updated").exists():
            apt.update()
        yield apt
