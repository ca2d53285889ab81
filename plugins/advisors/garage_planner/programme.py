"""One HiGHS model, kept warm. In ampere-hours x for car i and block k of length d:

    maximise Σ worth_ik·x_ik
    with x_ik ≤ ceiling_i·d_k,   Σ_k x_ik ≤ wanted_i,   G·x_k ≤ free·d_k

In these units the matrix never changes, only costs and bounds. Chargers wired alike are summed
first, so that each limit has a few terms and not one for every charger. With solar, each block
also has a column for the spare kWh that it uses, which are no more than its cars take.
"""

import numpy as np

from steadyhand.plugins.plants.garage.room import Grid
from steadyhand.plugins.solvers.warm import Row, WarmProgramme
from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.state import Stateful

_MANY_CARS = 64  # the dual simplex keeps up this far, and is twenty times slower at 540


class Programme(Stateful):
    kept = ("_programme",)

    def __init__(self, grid: Grid, blocks: int, kw_per_a: Vector | None = None) -> None:
        cars, groups = grid.wiring_of.size, grid.wirings.shape[1]
        self._scale = grid.wirings.max(axis=1).clip(1e-9)  # keeps the rows near 1, in amperes
        self._shape = (cars, blocks)
        own = np.arange(cars * blocks).reshape(cars, blocks)
        solar = own.size + np.arange(0 if kw_per_a is None else blocks)
        summed = own.size + solar.size + np.arange(groups * blocks).reshape(groups, blocks)
        rows: list[Row] = [(columns, np.ones(blocks)) for columns in own]
        for row in grid.wirings / self._scale[:, None]:
            rows += [(columns, row[row > 0]) for columns in summed[row > 0].T]
        if kw_per_a is not None:
            rows += [([solar[k], *own[:, k]], [1, *-kw_per_a]) for k in range(blocks)]
        self._nothing = np.zeros(own.size + solar.size)
        self._no_floor = np.full(len(rows), -np.inf)
        for group in range(groups):
            for columns, total in zip(own[grid.wiring_of == group].T, summed[group], strict=True):
                rows.append((np.append(columns, total), np.append(np.ones(len(columns)), -1)))
        size = own.size + solar.size + summed.size
        self._programme = WarmProgramme(size, rows, primal=cars > _MANY_CARS)

    def solve(
        self,
        worth: Vector,
        ceiling_a: Vector,
        wanted_ah: Vector,
        free: Vector,
        hours: Vector,
        spare: tuple[Vector, Vector] | None = None,
    ) -> Vector:
        """Return ampere-hours by car and block. `spare` is solar's worth and kWh, by block."""
        gains, most = worth.ravel(), np.outer(ceiling_a, hours).ravel()
        limits = np.append(wanted_ah, np.outer(free / self._scale, hours))
        if spare:
            gains, most = np.append(gains, spare[0]), np.append(most, spare[1])
            limits = np.append(limits, np.zeros(hours.size))
        self._programme.keep_only_the_basis()
        values = self._programme.minimise(-gains, (self._nothing, most), (self._no_floor, limits))
        return np.array(values[: worth.size]).reshape(self._shape)
