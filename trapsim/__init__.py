# SPDX-License-Identifier: BSD-3-Clause
"""A cycle-level full-system simulator that measures what translation and protection cost."""

from importlib import import_module
from typing import TYPE_CHECKING

from trapsim.errors import InputError, TrapsimError
from trapsim.version import __version__ as __version__

if TYPE_CHECKING:
    from trapsim.api import run, sweep
    from trapsim.sweeps.driver import SweepError
    from trapsim_analysis import (
        FolderError,
        confidence_interval,
        explain,
        geometric_mean,
        load,
        mpki,
        overhead,
        speedup,
        totals,
    )

__all__ = [
    "FolderError",
    "InputError",
    "SweepError",
    "TrapsimError",
    "confidence_interval",
    "explain",
    "geometric_mean",
    "load",
    "mpki",
    "overhead",
    "run",
    "speedup",
    "sweep",
    "totals",
]


def __getattr__(name: str) -> object:
    # Loaded on first use: pandas takes a second, and most commands never need it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = {"run": "trapsim.api", "sweep": "trapsim.api", "SweepError": "trapsim.sweeps.driver"}
    return getattr(import_module(homes.get(name, "trapsim_analysis")), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
