# SPDX-License-Identifier: BSD-3-Clause
"""gem5's script: main.py JOB. The driver writes the job, and reads result.json.

If there is no checkpoint yet, it boots to the first warm-up or region, or to the end, takes one,
and starts gem5 again. Every run thus begins from a checkpoint, and gives the same numbers.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import m5
from _m5 import core
from board import make_system
from boot import write_images
from m5.objects import Root
from recording import GuestError, Recording
from timed import TimedRun

SLICE_TICKS = 10**9
# Linux's last words, on a board that cannot reset.
HALTED = b"Reboot failed"
CONSOLE, OUTPUT, RESULT = Path("console.log"), Path("stdout.txt"), Path("result.json")
BOOT_RECORD = "boot.json"
NO_OWNER = (0, 0)
LOSSES = ("drops", "overflows")

Job = Mapping[str, Any]
Markers = list[list[int]]


def _stops(system: Any, recording: Recording) -> Iterator[Markers]:
    """Runs the guest, and gives its markers at each stop. Ends gem5 if the guest has halted."""
    terminal = Path(m5.options.outdir) / system.terminal.path()
    with (
        terminal.open("rb") as source,
        CONSOLE.open("ab", 0) as console,
        OUTPUT.open("ab", 0) as out,
    ):
        recent, ticks = b"", 0
        while True:
            # A switch of CPUs may have run into a marker already.
            if not (markers := system.markers.take()):
                m5.simulate(ticks)
                markers, ticks = system.markers.take(), SLICE_TICKS
            printed = source.read()
            console.write(printed)
            recent = recent[-len(HALTED) :] + printed
            if HALTED in recent:
                _leave()
            yield markers
            out.write(recording.output[out.tell() :])


def _leave() -> None:
    """Without gem5's last dump, which would be no region's."""
    sys.stdout.flush()
    os._exit(0)


def _finish(recording: Recording, dumps: list[tuple[str, ...]], error: str = "") -> None:
    OUTPUT.write_bytes(recording.output)
    RESULT.write_text(json.dumps({**recording.result(error), "dumps": dumps}))
    _leave()


def _hashes(checkpoint: Path) -> dict[str, str]:
    files = (path for path in checkpoint.iterdir() if path.name != BOOT_RECORD)
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def _is_whole(checkpoint: Path) -> bool:
    try:
        record = json.loads((checkpoint / BOOT_RECORD).read_text())
    except (OSError, ValueError):
        return False
    return bool(record["hashes"] == _hashes(checkpoint))


def _boot(job: Job, recording: Recording, checkpoint: Path) -> None:
    system = make_system(job, job["boot_parts"], write_images(job, Path(m5.options.outdir)))
    Root(full_system=True, system=system)
    m5.instantiate()
    seen: Markers = []
    for markers in _stops(system, recording):
        seen += markers
        for marker in markers:
            recording.apply(marker, NO_OWNER)
        if recording.is_wanted or recording.is_over:
            break
    m5.drain()
    # Its other counts are those of the reference machine's monitor, and not of this one.
    counts = system.monitor.takeCounts() if job["has_monitor"] else {}
    losses = {name: counts[name] for name in LOSSES if name in counts}

    partial = checkpoint.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    m5.checkpoint(str(partial))
    shutil.copy(CONSOLE, partial)
    record = {"markers": seen, "losses": losses, "hashes": _hashes(partial)}
    (partial / BOOT_RECORD).write_text(json.dumps(record))
    shutil.rmtree(checkpoint, ignore_errors=True)
    partial.rename(checkpoint)


def _run(job: Job, recording: Recording, checkpoint: Path) -> None:
    system = make_system(job, job["parts"], {})
    Root(full_system=True, system=system)
    m5.instantiate(str(checkpoint))
    shutil.copy(checkpoint / CONSOLE, CONSOLE)
    booted = json.loads((checkpoint / BOOT_RECORD).read_text())
    for marker in booted["markers"]:
        recording.apply(marker, NO_OWNER)
    recording.add_monitor((), booted["losses"])
    run = TimedRun(system, recording, job["has_monitor"])
    for markers in _stops(system, recording):
        run.take(markers)
        if recording.is_over:
            break
    run.settle()
    _finish(recording, run.dumps)


def main() -> None:
    core.setLogLevel(core.LogLevel.WARN)  # or it logs every stop
    job = json.loads(Path(sys.argv[1]).read_text())
    recording, checkpoint = Recording(job["window"], job["always_on"]), Path(job["checkpoint"])
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    try:
        with checkpoint.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_whole(checkpoint):
                _boot(job, recording, checkpoint)
                sys.stdout.flush()
                os.execv(job["command"][0], job["command"])
        _run(job, recording, checkpoint)
    except GuestError as error:
        _finish(recording, [], str(error))


main()
