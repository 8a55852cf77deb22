# SPDX-License-Identifier: BSD-3-Clause
"""What ran, what it printed, and what went wrong."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from trapsim_analysis.builds import mixture
from trapsim_analysis.loading import has_fixed_work
from trapsim_analysis.sections import Section
from trapsim_analysis.tables import Table, printable

MOST_OUTPUTS = 24
OUTPUT_BYTES = 4000
HASH_DIGITS = 12
# Any of these above 0 makes the other numbers doubtful.
DOUBTS = {
    "mbm.fifo.drops": "the monitor's FIFO dropped writes, so events may be missing",
    "mbm.ring.overflows": "the monitor's ring overflowed, so events were not delivered",
    "walk.unmapped": "the model found no mapping for an access",
}


def _name(point: Mapping[str, Any]) -> str:
    return f"{point['workload']['name']} on {point['system']}, seed {point['seed']}"


def warning_sections(manifest: Mapping[str, Any], stats: pd.DataFrame) -> Iterator[Section]:
    points, paragraphs, tables = manifest["points"], [], []
    if mixed := mixture(manifest):
        paragraphs.append(mixed)
    if failed := (manifest.get("sweep") or {}).get("failed"):
        paragraphs.append(f"Points that failed, and are in no figure: {len(failed)}.")
        frame = pd.DataFrame(failed)
        frame["settings"] = [
            ", ".join(f"{name}={value}" for name, value in own.items()) for own in frame["settings"]
        ]
        tables.append(Table("failed", "Failed points", frame))
    if untimed := len(points) - stats["point"].nunique():
        paragraphs.append(f"Points that timed no region: {untimed}.")
    if unequal := sum(not has_fixed_work(point) for point in points):
        paragraphs.append(
            f"Points with no overhead, because a window or a self-timed workload does different "
            f"work on each system: {unequal}. Do not compare their cycles as times."
        )
    if alarms := sorted({check for point in points for check in point.get("alarms", ())}):
        paragraphs.append(f"Alarms were raised: {', '.join(alarms)}.")
    for metric, meaning in DOUBTS.items():
        if count := stats["point"][(stats["metric"] == metric) & (stats["value"] > 0)].nunique():
            paragraphs.append(f"In {count} of the {len(points)} points, {meaning} ({metric}).")
    if paragraphs:
        yield Section("Warnings", paragraphs, tables=tables)


def _outputs(folder: Path, manifest: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for point in manifest["points"][:MOST_OUTPUTS]:
        path = folder / point["folder"] / "stdout.txt"
        # A folder from someone else must not pull other files into the page.
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            with path.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - OUTPUT_BYTES))
                text = printable(file.read().decode(errors="replace"))
            yield f"The end of the output of point {point['point']}: {_name(point)}", text


def _points(manifest: Mapping[str, Any]) -> pd.DataFrame:
    points = manifest["points"]
    settings = pd.DataFrame([point["configuration"] for point in points], dtype=object)
    rows = [
        {"point": point["point"], "system": point["system"], "workload": point["workload"]["name"]}
        | {key: point[key] for key in ("machine", "seed")}
        | ({"rode": "yes" if point["rode"] else ""} if "rode" in point else {})
        | {key: count for key, count in point.get("window", {}).items() if count}
        | {key: digest[:HASH_DIGITS] for key, digest in point.get("hashes", {}).items()}
        for point in points
    ]
    differing = settings.loc[:, settings.nunique(dropna=False) > 1]
    return pd.concat([pd.DataFrame(rows), differing], axis=1)


def provenance_section(folder: Path, manifest: Mapping[str, Any]) -> Section:
    points = manifest["points"]
    versions = pd.DataFrame(manifest["versions"].items(), columns=["part", "version"])
    tables, listings = [Table("versions", "Versions", versions)], []
    if untested := manifest.get("untested"):
        rows = [(name, both["used"], both["tested"]) for name, both in untested.items()]
        frame = pd.DataFrame(rows, columns=["part", "used", "tested"])
        tables.append(Table("untested", "Versions that are not the tested ones", frame))
    if points:
        title = "The points, with the start of each SHA-256 and the settings that differ"
        tables.append(Table("points", title, _points(manifest)))
        packages = {pair for point in points for pair in point.get("packages", {}).items()}
        listings = [
            (
                "The first point's configuration",
                "\n".join(f"{key} = {value}" for key, value in points[0]["configuration"].items()),
            ),
            ("The guests' Debian packages", "\n".join(" ".join(pair) for pair in sorted(packages))),
            *_outputs(folder, manifest),
        ]
    text = f"Result format {manifest['format']}. manifest.json has every point's full record."
    return Section("Provenance", [text], tables=tables, listings=listings)
