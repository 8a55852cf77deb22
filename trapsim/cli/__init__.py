# SPDX-License-Identifier: BSD-3-Clause
"""The command line. Exit status: 0 done, 1 something failed, 2 bad input."""

import os
import signal
import sys

import typer

from trapsim.cli import one_guest, studies, tools
from trapsim.errors import TrapsimError
from trapsim.terminal import note

INTERRUPTED = 130

app = typer.Typer(
    help="A cycle-level full-system simulator that measures what translation and protection cost.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(tools.list_, tools.example),
    *(one_guest.run, one_guest.shell, one_guest.walk),
    *(studies.sweep, studies.reproduce, studies.attack),
    *(studies.validate, studies.calibrate, studies.crosscheck, studies.bench),
    *(tools.report, tools.replay, tools.bundle, tools.cache, tools.doctor),
):
    app.command(command.__name__.removesuffix("_"))(command)


def main() -> None:
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if ending != signal.SIGHUP or signal.getsignal(ending) != signal.SIG_IGN:  # spare nohup
            signal.signal(ending, signal.default_int_handler)
    try:
        app(prog_name="trapsim")
    except TrapsimError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        note(f"error: {where}{error.strerror or error}")
        sys.exit(1)
