# SPDX-License-Identifier: BSD-3-Clause
"""Child processes that never outlive trapsim."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from trapsim.errors import TrapsimError

GRACE_SECONDS = 10


@contextmanager
def child(
    command: Sequence[str | Path],
    *,
    output: IO[bytes] | int | None,
    cwd: Path | None = None,
    environment: Mapping[str, str] | None = None,
    keep_open: Sequence[int] = (),
    own_group: bool = True,
    is_piped: bool = False,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a command, and on leaving end it, with its whole group if it has its own.

    With `is_piped` its input and output are pipes, and only its errors go to `output`.
    """
    try:
        process = subprocess.Popen(
            # The signal covers the one exit that cannot clean up: SIGKILL to trapsim.
            ["setpriv", "--pdeathsig", "TERM", "--", *command],
            stdin=subprocess.PIPE if is_piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE if is_piped else output,
            stderr=output,
            cwd=cwd,
            env=environment,
            pass_fds=keep_open,
            process_group=0 if own_group else None,
        )
    except FileNotFoundError as error:
        raise TrapsimError(f"cannot run {error.filename}. Run `trapsim doctor`.") from None
    try:
        yield process
    finally:
        if process.poll() is None:
            send = os.killpg if own_group else os.kill
            send(process.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
            if process.poll() is None:
                send(process.pid, signal.SIGKILL)
                process.wait()
