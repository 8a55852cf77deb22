# SPDX-License-Identifier: BSD-3-Clause
"""Writing a result folder. It is complete once manifest.json is there, and not before."""

import csv
import errno
import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trapsim import __version__
from trapsim.backends.gem5_limits import replaced_parameters
from trapsim.backends.outcome import MonitorCounts
from trapsim.build.linux_clang import CLANG
from trapsim.build.steps import tool_version
from trapsim.build.upstream import linux_tarball, qemu_tarball
from trapsim.config.metrics import all_metrics, is_modelled
from trapsim.config.values import Value
from trapsim.errors import InputError, TrapsimError
from trapsim.explanations import write_explanations
from trapsim.simulate import Run, RunError
from trapsim.tables import write_csv as write_csv
from trapsim_analysis.folder import FORMAT
from trapsim_analysis.manifest import nested_files, strangers

BACKEND = "qemu"  # the default
MANIFEST = "manifest.json"
STAGING = "trapsim-incomplete"
REPLACED = "replaced-manifest.json"
NO_ROOM = tuple(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
STATS_COLUMNS = (
    "point",
    "system",
    "workload",
    "machine",
    "backend",
    "seed",
    "region",
    "context",
    "domain",
    "metric",
    "value",
    "unit",
)


def default_folder(*names: str) -> Path:
    stem = "-".join([*names, time.strftime("%Y%m%d-%H%M%S")])
    candidates = (Path("results") / f"{stem}{f'-{n}' if n else ''}" for n in range(1000))
    return next(path for path in candidates if not path.exists())


def require_outside(out: Path, copied: Iterable[Path]) -> None:
    for path in copied:
        if out.resolve().is_relative_to(path.resolve()):
            raise InputError(f"the workload copies {path}, so --out must lie outside it.")


class NoRoomError(TrapsimError):
    """The disk is full, or a quota is used up."""


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Says where the room ran out, which the error of a failed write does not."""
    try:
        yield
    except (OSError, TrapsimError) as error:
        # copytree and cpio give the cause as text alone.
        cause = next((text for text in NO_ROOM if text in str(error)), None)
        if cause is None or isinstance(error, NoRoomError | RunError):
            raise
        raise NoRoomError(
            f"cannot write to {place}: {cause}. Free some space there, and run the command again."
        ) from None


def _require_replaceable(out: Path, force: bool, may_widen: bool) -> None:
    if not {path.name for path in out.iterdir()} - {STAGING}:
        return
    try:
        manifest = json.loads((out / MANIFEST).read_text())
        _, version = {*manifest["files"]}, manifest["versions"]["trapsim"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{out} is not empty, and is not a result folder. Give another --out."
        ) from None
    if not force and not (may_widen and "sweep" in manifest and manifest.get("format") == FORMAT):
        raise InputError(
            f"{out} already holds a result of trapsim {version}. "
            "Give another --out, or --force to replace it."
        )
    if found := strangers(out, manifest, manifest["files"]):
        raise InputError(f"{out / found[0]} is not trapsim's to replace. Move it away.")


def _require_free_names(staging: Path, out: Path) -> None:
    ours = json.loads((out / MANIFEST).read_text())["files"] if (out / MANIFEST).exists() else []
    for name in {path.name for path in staging.iterdir()} - {MANIFEST, *ours}:
        if os.path.lexists(out / name):
            raise TrapsimError(f"{out / name} is not trapsim's to replace. Move it away.")


def _publish(staging: Path, out: Path) -> None:
    """Replaces only files that trapsim wrote. If it is cut short, it can be done again."""
    replaced = staging / REPLACED
    if (out / MANIFEST).exists():
        (out / MANIFEST).rename(replaced)
    if replaced.exists():
        written = json.loads(replaced.read_text())["files"]
        for path in [path for path in out.iterdir() if path.name in written and path != staging]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        replaced.unlink()
    for path in sorted(staging.iterdir(), key=lambda path: path.name == MANIFEST):
        path.rename(out / path.name)
    staging.rmdir()


@contextmanager
def result_folder(out: Path, force: bool, *, may_widen: bool = False) -> Iterator[Path]:
    """A place to write. After a failure it stays, under its own name, for its logs.

    With `may_widen`, it is the caller who decides whether an earlier sweep may be replaced.
    """
    is_new, staging = not out.exists(), out / STAGING
    with ExitStack() as held:
        try:
            out.mkdir(parents=True, exist_ok=True)
            claim = os.open(out, os.O_RDONLY)
            held.callback(os.close, claim)
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if (staging / MANIFEST).exists() and not (out / MANIFEST).exists():
                _publish(staging, out)
            _require_replaceable(out, force, may_widen)
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
        except BlockingIOError:
            raise InputError(f"another trapsim is writing to {out}. Give another --out.") from None
        except OSError as error:
            raise InputError(
                f"cannot write to {out}: {error.strerror}. Give another --out."
            ) from None
        try:
            with writing_to(out):
                yield staging
            _require_free_names(staging, out)
        except BaseException as error:
            has_no_logs = isinstance(error, KeyboardInterrupt | InputError | NoRoomError)
            if has_no_logs or not any(staging.iterdir()):
                shutil.rmtree(staging, ignore_errors=True)
                with suppress(OSError):
                    out.rmdir() if is_new else None
            else:
                for name in (MANIFEST, "stats.csv"):
                    (staging / name).unlink(missing_ok=True)
            raise
        _publish(staging, out)


def device_rows(monitor: MonitorCounts) -> Iterator[list[object]]:
    """The columns of stats.csv from `region` on."""
    for region, metrics in monitor.regions.items():
        for name, value in metrics.items():
            yield [region, "device", 0, name, value, all_metrics()[name].unit]


def _stats_rows(index: int, run: Run) -> Iterator[list[object]]:
    point = run.point
    names = [index, point.system.name, point.workload.name, point.machine.name]
    names += [point.backend, point.seed]
    known = all_metrics() | point.system.own_metrics()
    for account in run.outcome.accounts:
        for name, value in run.metrics(account).items():
            if is_modelled(name, point.settings) and (value or name != "operations"):
                owner = [account.region, account.context, account.domain]
                yield [*names, *owner, name, value, known[name].unit]
    if run.outcome.monitor:
        yield from ([*names, *row] for row in device_rows(run.outcome.monitor))


def write_stats(
    folder: Path,
    runs: Sequence[Run],
    numbers: Sequence[int] | None = None,
    varied: Mapping[str, Sequence[Value]] | None = None,
) -> None:
    """With the explanations. `numbers`, and each column of `varied`, has an entry for each run."""
    varied = varied or {}

    def rows() -> Iterator[list[object]]:
        for number, run, *given in zip(
            numbers or range(len(runs)), runs, *varied.values(), strict=True
        ):
            cells = [str(value).lower() if isinstance(value, bool) else value for value in given]
            yield from (row + cells for row in _stats_rows(number, run))

    write_csv(folder / "stats.csv", [*STATS_COLUMNS, *varied], rows())
    write_explanations(folder, runs, numbers or ())


def _text_name(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _describe(index: int, run: Run, folder: Path) -> dict[str, Any]:
    point = run.point
    return {
        "point": index,
        "folder": str(run.folder.relative_to(folder)),
        "system": point.system.name,
        "baseline": point.system.baseline,
        "machine": point.machine.name,
        "isa": point.machine.isa,
        "workload": point.workload.model_dump(mode="json"),
        "seed": point.seed,
        "profile": point.profile,
        "window": asdict(point.window),
        "configuration": dict(point.settings),
        "command": run.command,
        "hashes": run.hashes,
        "packages": run.packages,
        "texts": {name: _text_name(text) for name, text in point.texts.items()},
        "alarms": run.outcome.alarms,
        "bus_monitor": run.outcome.monitor.whole_run if run.outcome.monitor else None,
        "check": run.outcome.check.model_dump() if run.outcome.check else None,
        **(
            {"replaced_by_gem5": replaced_parameters(point.settings, point.machine.isa)}
            if point.gem5
            else {}
        ),
    }


def manifest_of(
    folder: Path,
    runs: Sequence[Run],
    extra: Mapping[str, Any] | None = None,
    numbers: Sequence[int] | None = None,
) -> dict[str, Any]:
    numbered = zip(numbers or range(len(runs)), runs, strict=True)
    points = [_describe(number, run, folder) for number, run in numbered]
    gem5 = runs[0].point.gem5
    versions = {
        "trapsim": __version__,
        **({"gem5": gem5.version} if gem5 else {"qemu": qemu_tarball().version}),
        "linux": linux_tarball().version,
        "guest_compiler": tool_version(f"{runs[0].point.machine.isa}-linux-gnu-gcc"),
        **({} if gem5 else {"host_compiler": tool_version("g++")}),
        **({"clang": tool_version(CLANG)} if any(run.point.system.kernel for run in runs) else {}),
    }
    first = {key: points[0][key] for key in ("command", "configuration", "hashes")}
    return {
        "format": FORMAT,
        "backend": runs[0].point.backend,
        "versions": versions,
        **first,
        **(extra or {}),
        "points": points,
        "texts": {_text_name(text): text for run in runs for text in run.point.texts.values()},
    }


def write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    """Write it last: it lists the folder's files."""
    files = sorted(path.name for path in folder.iterdir() if path.name != MANIFEST)
    partial = folder / f"{MANIFEST}.partial"
    contents: dict[str, Any] = {"files": files, "nested_files": nested_files(folder, files)}
    if "stats.csv" in files:
        with (folder / "stats.csv").open(newline="", encoding="utf-8") as stats:
            contents["stats_rows"] = sum(1 for _ in csv.reader(stats)) - 1
    partial.write_text(json.dumps({**manifest, **contents}, indent=1) + "\n")
    partial.replace(folder / MANIFEST)
