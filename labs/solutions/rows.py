# SPDX-License-Identifier: BSD-3-Clause
"""Picking one row of a recorded measurement."""

from lab import recorded


def row(name: str, *values: object) -> dict[str, float]:
    """The one whose system, region and varied parameters include all these values."""
    table = recorded(name)
    keys = table.iloc[:, : list(table.columns).index("cycles")]
    (found,) = (at for at, own in keys.iterrows() if set(values) <= set(own))
    return {str(metric): value for metric, value in table.loc[[found]].iloc[0].items()}
