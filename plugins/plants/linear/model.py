"""A linear system's matrices, with the solution of its Riccati equation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steadyhand.plugins.plants.linear.riccati import gain_for
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Vector

_UNSTABLE = Problem(
    "b", "no feedback through these inputs can make the plant stable. Check a and b."
)
_MOST_RICCATI_STEPS = 50_000


@dataclass(frozen=True, slots=True)
class Model:
    a: Vector
    b: Vector
    q: Vector
    r: Vector
    cost_to_go: Vector
    """P = Q + KᵀRK + (A − BK)ᵀP(A − BK)."""
    gain: Vector
    """K, for the feedback u = −K·x."""

    @classmethod
    def solved(cls, a: Vector, b: Vector, q: Vector, r: Vector) -> "Model":
        from scipy.linalg import solve_discrete_are

        try:
            cost_to_go = solve_discrete_are(a, b, q, r)
        except ValueError:
            raise InputError(_UNSTABLE) from None
        return cls(a, b, q, r, cost_to_go, gain_for(a, b, r, cost_to_go))

    @classmethod
    def cycle(
        cls, ticks: Sequence[tuple[Vector, Vector]], q: Vector, r: Vector
    ) -> tuple["Model", ...]:
        """Solve the periodic Riccati equation: gains that each suit one tick may not stabilise."""
        cost_to_go = q
        for _ in range(_MOST_RICCATI_STEPS // len(ticks)):
            models, last = [], cost_to_go
            for a, b in reversed(ticks):
                gain = gain_for(a, b, r, cost_to_go)
                cost_to_go = q + gain.T @ r @ gain + (a - b @ gain).T @ cost_to_go @ (a - b @ gain)
                if not np.abs(cost_to_go).max() < 1e100:
                    raise InputError(_UNSTABLE)
                models.append(cls(a, b, q, r, cost_to_go, gain))
            if np.abs(cost_to_go - last).max() <= 1e-10 * np.abs(last).max():
                return tuple(reversed(models))
        raise InputError(_UNSTABLE)

    @property
    def state_size(self) -> int:
        return len(self.a)

    @property
    def closed_loop(self) -> Vector:
        """F = A − BK."""
        return self.a - self.b @ self.gain

    @property
    def input_curvature(self) -> Vector:
        """M = R + BᵀPB: leaving the feedback by v costs vᵀMv in all."""
        return self.r + self.b.T @ self.cost_to_go @ self.b

    def step(self, state: Vector, action: Action) -> Vector:
        """Return the next state, were there no disturbance."""
        return self.a.dot(state) + self.b.dot(action)  # type: ignore[no-any-return]

    def cost(self, state: Vector, action: Action) -> float:
        return float(self.q.dot(state).dot(state) + self.r.dot(action).dot(action))

    def feedback(self, state: Vector) -> Action:
        return -self.gain.dot(state)  # type: ignore[no-any-return]

    def value(self, state: Vector) -> float:
        return float(self.cost_to_go.dot(state).dot(state))


def root(matrix: Vector) -> Vector:
    """Return the symmetric square root of a positive semi-definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)


def spectral_radius(matrix: Vector) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max())
