"""What a forecast ŵ of the disturbances is worth to LQR (Li, Yang, Qu, Shi, Yu, Wierman and Low,
SIGMETRICS 2022). With η_t(w) = Σ_k (Fᵀ)ᵏ·P·w_{t+k} and H = B·M⁻¹·Bᵀ, for any λ_t:

    u = −K·x − λ·M⁻¹·Bᵀ·η(ŵ)        J − J* = Σ eᵀHe,  e = η(w) − λ·η(ŵ)
"""

import numpy as np

from steadyhand.plugins.plants.linear.model import Model
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.runtime.state import Stateful


class Anticipation:
    def __init__(self, model: Model) -> None:
        self._model, self._closed_loop = model, model.closed_loop
        self._steer = -np.linalg.solve(model.input_curvature, model.b.T)

    def feed_forward(self, forecast: Vector) -> Action:
        """Take one row for each coming tick, this one first."""
        ahead = np.zeros(len(self._closed_loop))
        for weighed in forecast[::-1] @ self._model.cost_to_go:
            ahead = weighed + ahead.dot(self._closed_loop)
        return np.asarray(self._steer @ ahead)


class Confidence(Stateful):
    """The λ that would have been best so far, in constant time a tick."""

    kept = ("_reach", "_traces", "_agreement", "_energy")

    def __init__(self, model: Model) -> None:
        self._weight, self._closed_loop = model.cost_to_go, model.closed_loop
        self._authority = model.b @ np.linalg.solve(model.input_curvature, model.b.T)
        self._reach = np.zeros_like(model.a)
        self._traces = np.zeros((2, len(model.a)))
        self._agreement = self._energy = 0.0

    def update(self, disturbance: Vector, forecast: Vector) -> None:
        closed, weighed = self._closed_loop, np.array([disturbance, forecast]) @ self._weight
        self._reach = closed @ self._reach @ closed.T + self._authority
        carried = self._traces @ closed.T
        self._traces = carried + weighed @ self._reach
        self._agreement += float(weighed[0] @ self._traces[1] + weighed[1] @ carried[0])
        self._energy += float(weighed[1] @ (self._traces[1] + carried[1]))

    def best(self, at_first: float) -> float:
        return min(max(0.0, self._agreement / self._energy), 1.0) if self._energy > 0 else at_first
