# SPDX-License-Identifier: BSD-3-Clause
"""Checks a student's answers.json against the solutions, which work from the recorded results."""

import argparse
import inspect
import json
import math
import runpy
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Another compiler or package version moves a live result a little from the recorded one.
TOLERANCE = 0.1
MOST_BYTES = 1 << 16

Answer = float | str


def solutions() -> dict[str, Callable[[], Answer]]:
    sys.path[:0] = [str(HERE), str(HERE.parent)]
    names = (
        pair for path in sorted(HERE.glob("lab?.py")) for pair in runpy.run_path(str(path)).items()
    )
    return {name.removeprefix("exercise_"): f for name, f in names if name.startswith("exercise_")}


def is_right(given: object, right: Answer) -> bool:
    """A whole number is a count or a size, and must be exact."""
    if isinstance(right, str):
        return str(given).strip().lower() == right
    try:
        number = float(str(given))
    except ValueError:
        return False
    return math.isclose(number, right, rel_tol=0 if isinstance(right, int) else TOLERANCE)


def read_answers(path: Path) -> dict[str, object]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError("it is over 64 KiB")
        return {name.lower(): value for name, value in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, AttributeError) as error:
        print(f"error: cannot read {path}: {error}. lab.answer() writes it.", file=sys.stderr)
        sys.exit(2)


def show(known: dict[str, Callable[[], Answer]]) -> None:
    for name, solve in known.items():
        right = solve()
        print(f"{name}: {right:,.2f}" if isinstance(right, float) else f"{name}: {right}")
        print(f"{inspect.getdoc(solve)}\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", nargs="?", type=Path, default=Path("answers.json"))
    parser.add_argument("--show", action="store_true", help="print the solutions instead")
    options, known = parser.parse_args(), solutions()
    if options.show:
        show(known)
        return 0
    given = read_answers(options.answers)
    if strange := sorted(given.keys() - known.keys()):
        parser.error(f"there is no exercise {strange[0]!r}. They run from 1a to {max(known)}.")
    begun = {name[0] for name in given}
    verdicts = {
        name: "missing"
        if name not in given
        else "right"
        if is_right(given[name], solve())
        else "wrong"
        for name, solve in known.items()
        if name[0] in begun
    }
    for name, verdict in verdicts.items():
        print(f"{name}: {verdict}")
    right = list(verdicts.values()).count("right")
    print(f"{right} of {len(verdicts)} right")
    return int(not verdicts or right < len(verdicts))


if __name__ == "__main__":
    sys.exit(main())
