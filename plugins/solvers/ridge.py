"""One ridge regression for each arm, from sums of products, so that memory does not grow.

    A = I + Σ x·xᵀ        b = Σ (y − ȳ)·x        prediction ȳ + xᵀA⁻¹b        width √(xᵀA⁻¹x)

x is a constant 1 and the terms, standardised over all arms, so that units play no part.
"""

import numpy as np
from numpy.typing import NDArray

from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.state import Stateful


class Ridges(Stateful):
    kept = ("_products", "_moments")

    def __init__(self, arms: int, terms: int) -> None:
        self._products: Vector = np.zeros((arms, terms + 1, terms + 1))
        self._moments: Vector = np.zeros((arms, terms + 1))

    @property
    def counts(self) -> Vector:
        return self._products[:, 0, 0]

    def add(self, arms: NDArray[np.intp], rows: Vector, targets: Vector) -> None:
        """Each row starts with its 1."""
        for arm in set(arms.tolist()):
            own = arms == arm
            self._products[arm] += rows[own].T @ rows[own]
            self._moments[arm] += targets[own] @ rows[own]

    def weights(self) -> Vector:
        """Return, by arm, what a row is multiplied by to predict its target."""
        return self._solved(np.zeros((*self._moments.shape, 0)))[0]

    def predict(self, row: Vector) -> tuple[Vector, Vector]:
        """Return each arm's prediction and width."""
        weights, solved = self._solved(np.broadcast_to(row[:, None], (*self._moments.shape, 1)))
        return weights @ row, np.sqrt(np.abs(solved[:, :, 0] @ row))

    def _solved(self, columns: Vector) -> tuple[Vector, Vector]:
        """Return the weights and A⁻¹·columns, both in the units of the rows."""
        total = self._products.sum(axis=0)
        count = max(total[0, 0], 1)
        means, squares = total[0] / count, total.diagonal() / count
        variances = squares - means**2
        variances = np.where(variances > 1e-12 * squares, variances, np.maximum(squares, 1))
        standardise = np.diag(variances**-0.5)
        standardise[1:, 0] = -means[1:] * standardise.diagonal()[1:]
        mean = self._moments[:, 0].sum() / count
        centred = (self._moments - mean * self._products[:, 0])[:, :, None]
        matrices = np.eye(means.size) + standardise @ self._products @ standardise.T
        sides = standardise @ np.concatenate([centred, columns], axis=2)
        solved = standardise.T @ np.linalg.solve(matrices, sides)
        solved[:, 0, 0] += mean
        return solved[:, :, 0], solved[:, :, 1:]
