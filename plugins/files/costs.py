"""A table's column of costs, which may be given as rewards."""

from pathlib import Path

import numpy as np

from steadyhand.plugins.files.cells import Columns
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Vector

COST_TITLES = {"cost": ("cost", "costs"), "reward": ("reward", "rewards")}
"""For `read_table`, as optional columns."""
_LARGEST = 1e15


def costs_in(columns: Columns, path: Path) -> Vector:
    """Raise any mistake that has been noted so far."""
    costs, rewards = (
        np.array(columns.numbers(name, -_LARGEST, _LARGEST, optional=True), float)
        for name in COST_TITLES
    )
    columns.raise_any()
    if (rewarded := np.isnan(costs).all()) == np.isnan(rewards).all():
        message = "needs a column 'cost' or 'reward', and not both. Mend the header."
        raise InputError(Problem("", message, str(path)))
    columns.numbers("reward" if rewarded else "cost")  # which complains of empty cells
    return 0 - rewards if rewarded else costs
