"""Checks of the matrices and input limits that a site file gives."""

from collections.abc import Mapping, Sequence

import numpy as np

from steadyhand.runtime.problems import Problems
from steadyhand.runtime.spaces import Vector

Given = Mapping[str, tuple[Sequence[Sequence[float]] | None, int, int]]
"""By name: the rows, or None for the identity, and the height and width that they must have."""


def matrices_of(given: Given, problems: Problems) -> dict[str, Vector]:
    """Return those that have the right shape."""
    matrices = {}
    for name, (rows, height, width) in given.items():
        if rows and (len(rows) != height or any(len(row) != width for row in rows)):
            problems.add(name, f"give {height} rows of {width} numbers, to match a and b.")
        else:
            matrices[name] = np.array(rows, dtype=float) if rows else np.eye(height)
    return matrices


def check_costs(matrices: Mapping[str, Vector], problems: Problems) -> None:
    for name, least, kind in (("q", -1e-12, "semi-definite"), ("r", 1e-12, "definite")):
        cost = matrices.get(name, np.eye(1))
        if not np.allclose(cost, cost.T) or np.linalg.eigvalsh(cost)[0] < least:
            problems.add(name, f"give a symmetric, positive {kind} matrix.")


def check_inputs(
    lows: Sequence[float], highs: Sequence[float], inputs: int, problems: Problems
) -> None:
    for name, limits in (("input_low", lows), ("input_high", highs)):
        if len(limits) != inputs:
            problems.add(name, f"give {inputs} numbers, one for each column of b.")
    if any(low > high for low, high in zip(lows, highs, strict=False)):
        problems.add("input_low", "is above input_high. Swap them.")
