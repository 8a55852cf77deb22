# SPDX-License-Identifier: BSD-3-Clause
"""Reading manifest.json, and checking the parts of it that the analysis relies on."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from trapsim_analysis.folder import FORMAT, FigureUnit, FolderError, damaged

MANIFEST = "manifest.json"


class _Part(BaseModel):
    model_config = ConfigDict(strict=True)


class _Workload(_Part):
    name: str


class _Trust(_Part):
    machine: str
    changed: list[str]
    assumed: list[str]


class _Error(_Part):
    kind: str = "microbenchmarks"
    platform: str
    rows: int
    too_slow: int | None = None
    mean_pct: float
    worst_pct: float


class _Measured(_Part):
    commit: str
    benchmarks: list[_Error]
    differences: list[_Error]


class _Assumption(_Part):
    value: str
    inherited_from: str
    ends: list[str]


class _Machine(_Part):
    shipped: str
    measured: _Measured | None
    assumptions: dict[str, _Assumption]


class _Compared(_Part):
    folders: list[str]
    mixed: list[str]
    differences: list[dict[str, str]]


class _Point(_Part):
    point: int
    folder: str
    system: str
    baseline: str = ""
    machine: str
    workload: _Workload
    seed: int
    window: dict[str, int] = {}
    configuration: dict[str, bool | int | float | str]
    hashes: dict[str, str] = {}
    packages: dict[str, str] = {}
    isa: str = ""
    backend: str = ""
    build: dict[str, str] = {}
    workload_files: dict[str, str] = {}
    texts: dict[str, str] = {}
    alarms: dict[str, int] = {}
    counters: list[str] = []
    trust: _Trust | None = None


class _Failure(_Part):
    system: str
    workload: str
    seed: int
    settings: dict[str, Any]
    error: str


class _Sweep(_Part):
    varied: list[str]
    command: str = ""
    units: dict[str, str] = {}
    failed: list[_Failure] = []
    baseline: Annotated[dict[str, bool | int | float | str], Field(max_length=1)] = {}
    curves: dict[str, list[str]] = {}


class _Figure(_Part):
    title: str
    unit: FigureUnit
    published: dict[str, dict[str, float]]


class _Experiment(_Part):
    baseline: str
    method: str
    points: list[int] = []


class _Paper(_Experiment):
    name: str
    title: str
    figures: dict[str, _Figure]
    experiments: dict[str, _Experiment] = {}


class _Departure(_Part):
    tested: str
    used: str


class _Manifest(_Part):
    format: Annotated[int, Field(ge=1)]
    versions: dict[str, str]
    untested: dict[str, _Departure] = {}
    commit: str = ""
    driver: str = ""
    host_packages: dict[str, str] = {}
    points: list[_Point]
    files: list[str]
    nested_files: list[str] = []
    stats_rows: int = 0
    sweep: _Sweep | None = None
    paper: _Paper | None = None
    machines: dict[str, _Machine] = {}
    compared: _Compared | None = None


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not folder.is_dir():
        raise FolderError(f"there is no folder {folder}. Name the one that --out named.")
    if not path.is_file():
        raise FolderError(
            f"{folder} has no {MANIFEST}: it is not a result folder, or its run did not finish."
        )
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise damaged(path, "is not JSON") from None
    found = manifest.get("format") if isinstance(manifest, dict) else None
    if isinstance(found, int) and found > FORMAT:
        raise FolderError(
            f"{folder} is of a newer format, {found}, and this trapsim reads up to {FORMAT}. "
            "Update trapsim."
        )
    if found and "scoreboard" in manifest:
        raise FolderError(
            f"{folder} is a scoreboard, with no runs. Name a paper's folder beside it."
        )
    try:
        _Manifest.model_validate(manifest)
    except ValidationError as invalid:
        where = ".".join(map(str, invalid.errors()[0]["loc"])) or "content"
        raise damaged(path, f"has no valid '{where}'") from None
    machines = manifest.get("machines", {})
    for trust in filter(None, (point.get("trust") for point in manifest["points"])):
        record = machines.get(trust["machine"])
        if not record or not set(trust["assumed"]) <= set(record["assumptions"]):
            raise damaged(path, "has no valid 'machines'")
    return manifest


def nested_files(folder: Path, names: Iterable[str]) -> list[str]:
    """The files inside those of the names that are folders."""
    found = (path for name in names for path in (folder / name).rglob("*") if not path.is_dir())
    return sorted(str(path.relative_to(folder)) for path in found)


def strangers(folder: Path, manifest: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """What a user has put in these subfolders. The first release did not list their contents."""
    present = nested_files(folder, (name for name in names if "/" not in name and name != ".."))
    return sorted(set(present) - set(manifest.get("nested_files", present)))
