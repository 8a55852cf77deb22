# SPDX-License-Identifier: BSD-3-Clause
"""Writing a result folder. It is complete once manifest.json is there, and not before."""

import errno
import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from trapsim.errors import InputError, TrapsimError
from trapsim.simulate import RunError
from trapsim_analysis.folder import FORMAT
from trapsim_analysis.manifest import MANIFEST, strangers

STAGING = "trapsim-incomplete"
REPLACED = "replaced-manifest.json"
NO_ROOM = tuple(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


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


def require_writable(out: Path, force: bool) -> None:
    """Early word of what result_folder would refuse."""
    if out.is_dir():
        _require_replaceable(out, force, may_widen=False)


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
