"""A linear programme whose matrix never changes, so that each solution starts from the last."""

from collections.abc import Iterable

import highspy
import numpy as np
from numpy.typing import ArrayLike

from steadyhand.runtime.spaces import Vector

Row = tuple[ArrayLike, ArrayLike]
"""The columns in a row, and their coefficients."""
_PRIMAL_SIMPLEX = 4
_STATUSES = {int(status): status for status in highspy.HighsBasisStatus.__members__.values()}


class WarmProgramme:
    """One HiGHS model. Columns start non-negative and free of cost, and rows equal to zero.

    With `primal`, the first solution is found by interior point, and later ones by primal simplex.
    """

    def __init__(self, columns: int, rows: Iterable[Row], *, primal: bool = False) -> None:
        self._primal = primal
        self._highs = highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
            highs.setOptionValue(option, value)
        if primal:
            highs.setOptionValue("simplex_strategy", _PRIMAL_SIMPLEX)
        highs.addVars(columns, np.zeros(columns), np.full(columns, np.inf))
        for terms, coefficients in rows:
            indices = np.asarray(terms, dtype=np.int32)
            highs.addRow(0, 0, indices.size, indices, np.asarray(coefficients, dtype=float))
        self._indices = np.arange(max(columns, highs.getNumRow()), dtype=np.int32)

    def forget(self) -> None:
        """Make the next solution start from nothing."""
        self._highs.clearSolver()

    def keep_only_the_basis(self) -> None:
        """Drop what `save` leaves out, so that ties fall alike here and in a restored copy."""
        if (basis := self._highs.getBasis()).valid:
            self.forget()
            self._highs.setBasis(basis)

    def save(self) -> list[bytes]:
        """Return the basis from which the next solution starts, if there is one."""
        basis = self._highs.getBasis()
        sides = (basis.col_status, basis.row_status) if basis.valid else ()
        return [bytes(map(int, side)) for side in sides]

    def restore(self, state: list[bytes]) -> None:
        """A basis of another size is left aside."""
        self.forget()
        if list(map(len, state)) == [self._highs.getNumCol(), self._highs.getNumRow()]:
            basis = highspy.HighsBasis()
            basis.col_status, basis.row_status = ([_STATUSES[n] for n in side] for side in state)
            basis.valid, basis.alien = True, False
            self._highs.setBasis(basis)

    def minimise(
        self, costs: Vector, bounds: tuple[Vector, Vector], row_bounds: tuple[Vector, Vector]
    ) -> list[float]:
        """Set the first columns and rows, as many as are given, and return every column's value."""
        highs = self._highs
        columns, rows = self._indices[: costs.size], self._indices[: row_bounds[0].size]
        highs.changeColsCost(columns.size, columns, costs)
        highs.changeColsBounds(columns.size, columns, *bounds)
        highs.changeRowsBounds(rows.size, rows, *row_bounds)  # type: ignore[attr-defined]
        for _ in range(2):  # now and then a warm start stalls where a cold one does not
            if self._primal:
                highs.setOptionValue("solver", "simplex" if highs.getBasis().valid else "ipm")
            highs.run()
            if (status := highs.getModelStatus()) == highspy.HighsModelStatus.kOptimal:
                return highs.getSolution().col_value
            self.forget()
        raise RuntimeError(f"the solver ended with: {highs.modelStatusToString(status)}")
