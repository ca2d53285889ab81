"""Plants whose best course, for a known future, is a linear programme."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.runtime.contracts import Context, Plant
from steadyhand.runtime.policies import suited
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Observation, Vector


class Stage(NamedTuple):
    """One tick's part of the programme. Its first columns are the action."""

    costs: Sequence[float]
    low: Sequence[float]
    high: Sequence[float]
    row_low: Sequence[float]
    row_high: Sequence[float]
    fixed_cost: float = 0.0


class Plannable(VectorPlant):
    rows: Vector
    """Each row's coefficients on this tick's columns, and then on the last tick's."""

    def stage(self, observation: Observation) -> Stage:
        """Return the stage for this time and world. The state plays no part."""
        raise NotImplementedError

    def carried(self, observation: Observation) -> Vector:
        """Return the state, as the last tick's columns."""
        raise NotImplementedError


class Course:
    """Finds the cheapest actions for a fixed number of ticks."""

    def __init__(self, plant: Plant, ticks: int) -> None:
        from steadyhand.plugins.solvers.warm import WarmProgramme

        self.plant = plant = suited(plant, Plannable, "datacenter, provisioning and cogeneration")
        self._width = width = plant.rows.shape[1] // 2
        offsets = np.append(np.arange(width), np.arange(-width, 0))
        rows = []
        for tick in range(ticks):
            columns = tick * width + offsets
            for row in plant.rows:
                used = (row != 0) & (columns >= 0)
                rows.append((columns[used], row[used]))
        self._programme = WarmProgramme(ticks * width, rows)

    def best(self, future: Sequence[Observation]) -> tuple[Vector, float]:
        """Start from the first observation's state. Return an action a tick, and their cost."""
        plant = self.plant
        *tables, fixed = (
            np.array(each, float) for each in zip(*map(plant.stage, future), strict=True)
        )
        costs, low, high, row_low, row_high = (table.ravel() for table in tables)
        past = plant.rows[:, self._width :] @ plant.carried(future[0])
        row_low[: past.size] -= past
        row_high[: past.size] -= past
        self._programme.forget()  # so that ties fall the same way after a restart
        best = np.array(self._programme.minimise(costs, (low, high), (row_low, row_high)))
        actions = best.reshape(len(future), -1)[:, : plant.action.low.size]
        return actions, float(costs @ best + fixed.sum())


def require_hourly(context: Context) -> None:
    if context.period_s != 3600:
        raise InputError(Problem("use", 'this plant counts in hours. Set site.period to "1h".'))
