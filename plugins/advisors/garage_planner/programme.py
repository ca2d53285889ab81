"""One HiGHS model, kept warm. In ampere-hours x for car i and block k of length d:

    maximise Σ worth_ik·x_ik
    with x_ik ≤ ceiling_i·d_k,   Σ_k x_ik ≤ wanted_i,   G·x_k ≤ free·d_k

In these units the matrix never changes, only costs and bounds. Chargers wired alike are summed
first, so that each limit has a few terms and not one for every charger.
"""

import highspy
import numpy as np

from steadyhand.runtime.spaces import Vector


class Programme:
    def __init__(self, shares: Vector, blocks: int) -> None:
        wirings, group_of = np.unique(shares.T, axis=0, return_inverse=True)
        cars, groups = shares.shape[1], len(wirings)
        self._scale = shares.max(axis=1).clip(1e-9)  # keeps the rows near 1, in amperes
        self._shape = (cars, blocks)
        own = np.arange(cars * blocks, dtype=np.int32).reshape(cars, blocks)
        summed = own.size + np.arange(groups * blocks, dtype=np.int32).reshape(groups, blocks)
        self._columns, self._nothing = own.ravel(), np.zeros(own.size)

        self._highs = highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
            highs.setOptionValue(option, value)
        highs.addVars(
            own.size + summed.size,
            np.zeros(own.size + summed.size),
            np.full(own.size + summed.size, np.inf),
        )
        for columns in own:
            highs.addRow(-np.inf, 0, blocks, columns, np.ones(blocks))
        for row in wirings.T / self._scale[:, None]:
            for columns in summed[row > 0].T:
                highs.addRow(-np.inf, 0, len(columns), columns, row[row > 0])
        self._bounded_rows = np.arange(highs.getNumRow(), dtype=np.int32)
        self._no_floor = np.full(self._bounded_rows.size, -np.inf)
        for group in range(groups):
            for columns, total in zip(own[group_of.ravel() == group].T, summed[group], strict=True):
                terms = np.append(np.ones(len(columns)), -1)
                highs.addRow(0, 0, len(terms), np.append(columns, total), terms)

    def solve(
        self, worth: Vector, ceiling_a: Vector, wanted_ah: Vector, free: Vector, hours: Vector
    ) -> Vector:
        """Return ampere-hours by car and block."""
        highs, columns, rows = self._highs, self._columns, self._bounded_rows
        highs.changeColsCost(columns.size, columns, -worth.ravel())
        highs.changeColsBounds(
            columns.size, columns, self._nothing, np.outer(ceiling_a, hours).ravel()
        )
        limits = np.append(wanted_ah, np.outer(free / self._scale, hours))
        highs.changeRowsBounds(rows.size, rows, self._no_floor, limits)  # type: ignore[attr-defined]
        highs.run()
        if (status := highs.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
            highs.clearSolver()
            raise RuntimeError(f"the solver ended with: {highs.modelStatusToString(status)}")
        return np.array(highs.getSolution().col_value[: columns.size]).reshape(self._shape)
