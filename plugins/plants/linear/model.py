"""A linear system's matrices, with the solution of its Riccati equation."""

from dataclasses import dataclass

import numpy as np

from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Vector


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
            message = "no feedback through these inputs can make the plant stable. Check a and b."
            raise InputError(Problem("b", message)) from None
        gain = np.linalg.solve(r + b.T @ cost_to_go @ b, b.T @ cost_to_go @ a)
        return cls(a, b, q, r, cost_to_go, gain.astype(float))

    def step(self, state: Vector, action: Action) -> Vector:
        """Return the next state, were there no disturbance."""
        return self.a.dot(state) + self.b.dot(action)  # type: ignore[no-any-return]

    def cost(self, state: Vector, action: Action) -> float:
        return float(self.q.dot(state).dot(state) + self.r.dot(action).dot(action))
