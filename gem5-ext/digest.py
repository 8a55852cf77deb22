# SPDX-License-Identifier: BSD-3-Clause
"""A name for all of trapsim's sources that are compiled into gem5."""

import hashlib
from pathlib import Path

COMPILED = (
    "gem5-ext/*.cc",
    "gem5-ext/*.hh",
    "gem5-ext/Trapsim.py",
    "guest/include/trapsim/*.h",
    "systemc-mbm/device/*",
)


def digest() -> str:
    root = Path(__file__).resolve().parent.parent
    files = sorted(path for pattern in COMPILED for path in root.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
