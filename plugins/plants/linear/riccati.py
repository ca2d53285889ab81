"""Many small Riccati equations at once, by structure-preserving doubling (Chu, Fan and Lin).

With G = B·R⁻¹·Bᵀ, H = Q and W = I + G·H, each round doubles the horizon:

    A ← A·W⁻¹·A        G ← G + A·W⁻¹·G·Aᵀ        H ← H + Aᵀ·H·W⁻¹·A

A dies away just if the closed loop is stable, and H is then the cost to go. An unstable mode that
Q does not weigh is left unstable, so it counts as unsolved here; `Model.solved` stabilises it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steadyhand.runtime.spaces import Vector

_MOST_DOUBLINGS = 40  # a horizon of 10¹² ticks
_DIED_AWAY = 1e-9  # the error in H is of the order of its square
_DIVERGED = 1e13  # beyond this, W loses its I to rounding


class Solutions(NamedTuple):
    cost_to_go: Vector
    gain: Vector
    """K, for the feedback u = −K·x."""
    solved: NDArray[np.bool_]
    """Where this is false, the others mean nothing."""


def solve_all(a: Vector, b: Vector, q: Vector, r: Vector) -> Solutions:
    """Each argument is a stack of matrices, with one for each equation."""
    left, reach, cost = a, b @ np.linalg.solve(r, b.mT), q
    identity, lost = np.eye(a.shape[-1]), np.zeros(len(a), dtype=bool)
    for _ in range(_MOST_DOUBLINGS):
        size = _size(left)
        diverged = ~(np.maximum(size, _size(reach) * _size(cost)) < _DIVERGED)
        if diverged.any():
            lost |= diverged
            left, reach, cost = (np.where(lost[:, None, None], 0, m) for m in (left, reach, cost))
        elif size.max() < _DIED_AWAY:
            break
        inverse = _inverse(identity + reach @ cost)
        ahead = left @ inverse
        reach = reach + ahead @ reach @ left.mT
        cost = cost + left.mT @ cost @ inverse @ left
        left = ahead @ left
    cost = (cost + cost.mT) / 2
    return Solutions(cost, gain_for(a, b, r, cost), ~lost & (_size(left) < _DIED_AWAY))


def gain_for(a: Vector, b: Vector, r: Vector, cost_to_go: Vector) -> Vector:
    """Return K = (R + BᵀPB)⁻¹·BᵀPA, of matrices or of stacks."""
    return np.linalg.solve(r + b.mT @ cost_to_go @ b, b.mT @ cost_to_go @ a).astype(float)


def _size(stack: Vector) -> Vector:
    return np.asarray(np.abs(stack).max(axis=(1, 2)))


def _inverse(stack: Vector) -> Vector:
    """LAPACK takes a hundred times as long over a single number."""
    return 1 / stack if stack.shape[-1] == 1 else np.linalg.inv(stack).astype(float)
