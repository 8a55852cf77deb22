# SPDX-License-Identifier: BSD-3-Clause
"""A bundle's Python side: trapsim as a wheel lays it out, and the packages that it runs with."""

import shutil
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

import trapsim_analysis
from trapsim.errors import TrapsimError
from trapsim.paths import PACKAGE, ROOT

LEFT_BEHIND = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints", "answers.json")


def _project() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def copy_trapsim(site: Path) -> None:
    wheel = _project()["tool"]["hatch"]["build"]["targets"]["wheel"]
    parts = {"trapsim": PACKAGE, "trapsim_analysis": Path(trapsim_analysis.__file__).parent}
    places = wheel["sources"] | wheel["force-include"]
    parts |= {place: ROOT / name for name, place in places.items() if place}
    for place, source in parts.items():
        if source.is_dir():
            shutil.copytree(source, site / place, ignore=LEFT_BEHIND, dirs_exist_ok=True)
        elif source.is_file():
            shutil.copy(source, site / place)


def dependencies() -> list[metadata.Distribution]:
    """As they are installed here, so that the bundle has the versions that were tried."""
    found: dict[str, metadata.Distribution] = {}
    seen: set[tuple[str, str]] = set()

    def visit(requirements: Iterable[str], extra: str) -> None:
        for wanted in map(Requirement, requirements):
            if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
                continue
            package = metadata.distribution(wanted.name)
            found[package.name] = package
            for its_extra in ("", *wanted.extras):
                if (package.name, its_extra) not in seen:
                    seen.add((package.name, its_extra))
                    visit(package.requires or (), its_extra)

    try:
        visit(_project()["project"]["dependencies"], "")
    except metadata.PackageNotFoundError as error:
        raise TrapsimError(f"the Python package {error.name} is missing. Install it.") from None
    return [found[name] for name in sorted(found, key=str.lower)]


def copy_package(package: metadata.Distribution, site: Path) -> None:
    if not package.read_text("RECORD"):
        raise TrapsimError(
            f"the Python package {package.name} does not list its files. "
            "Pack from a virtual environment that pip filled."
        )
    for file in package.files or ():
        # Outside site-packages there are only scripts and manuals.
        if ".." not in file.parts and file.suffix != ".pyc":
            (site / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(file.locate()), site / file)
