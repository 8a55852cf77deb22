# SPDX-License-Identifier: BSD-3-Clause
"""A sweep's progress: a bar on a terminal, and a line a run elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from trapsim.terminal import note

# Takes the points that have ended, and the share of this command's work that is done.
Advance = Callable[[int, float], None]


@contextmanager
def progress(done: int, total: int) -> Iterator[Advance]:
    started = time.monotonic()
    columns = (BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    is_plain = not sys.stderr.isatty()
    bar = Progress(*columns, console=Console(stderr=True), disable=is_plain, transient=True)
    task = bar.add_task(f"{done} of {total} points", total=total, completed=done)

    def advance(ended: int, share: float) -> None:
        left = timedelta(seconds=round((time.monotonic() - started) * (1 - share) / share))
        text = f"{ended} of {total} points" + (f", about {left} left" if ended < total else "")
        note(text) if is_plain else bar.update(task, completed=ended, description=text)

    if is_plain:
        yield advance
    else:
        with bar:
            yield advance
