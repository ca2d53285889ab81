"""MOTR learns the disturbance that hurts most (after Ghai, Snyder, Majumdar and Hazan, 2021).

It knows A, B and a stabilising K, and of the controller sees only v = u + K·x. It plays w = Θ·z,
with z = (v_{t−1}; …; v_{t−H}; 1) and the Θ that would have cost the controller most so far: a
quadratic maximised on a ball, which is not convex but has an exact solution. The steps are a
reconstruction. What it finds is a lower bound on the worst case, never a certificate.
"""

import numpy as np

from steadyhand.plugins.online.counterfactual import settling_ticks
from steadyhand.plugins.online.descent import shrunk_to, within_ball
from steadyhand.plugins.plants.linear.model import Model, root
from steadyhand.runtime.spaces import Action, Vector

_MEMORY = 3
_CHEAP_SIZE = 20  # larger problems are solved less often


class Motr:
    """Works in units of `bound`, the greatest length of a disturbance."""

    def __init__(self, model: Model, bound: float, rng: np.random.Generator) -> None:
        self._model, self._bound = model, bound
        states, inputs = model.b.shape
        horizon, width = settling_ticks([model]), _MEMORY * inputs + 1
        self._closed_loop = model.closed_loop
        self._powers = np.array(
            [np.linalg.matrix_power(self._closed_loop, j) for j in range(horizon)]
        )
        self._by_state = np.vstack([root(model.q), -root(model.r) @ model.gain])
        self._by_input = np.vstack([np.zeros((states, inputs)), root(model.r)])
        self._features = np.zeros((horizon + 1, width))
        self._features[0, -1] = 1
        self._forced: Vector = np.zeros(states)
        self._curvature = np.zeros((states * width,) * 2)
        self._slope = rng.exponential(size=states * width)
        self._every, self._ticks = 1 + (states * width // _CHEAP_SIZE) ** 2, 0

    def __call__(self, state: Vector, action: Action) -> Vector:
        if self._ticks % self._every == 0:
            self._policy = furthest(self._curvature, self._slope).reshape(state.size, -1)
        self._ticks += 1
        push = within_ball(self._policy @ self._features[0], 1.0)
        self._learn((action + self._model.gain @ state) / self._bound)
        return self._bound * push

    def _learn(self, own_input: Action) -> None:
        features, size = self._features, own_input.size
        response = np.tensordot(self._powers, features[1:], (0, 0)).reshape(len(self._forced), -1)
        effect = self._by_state @ response
        self._curvature += effect.T @ effect
        self._slope += 2 * (self._by_state @ self._forced + self._by_input @ own_input) @ effect
        self._forced = self._closed_loop @ self._forced + self._model.b @ own_input
        features[1:] = features[:-1]
        features[0, :-1] = np.append(own_input, features[1, : -1 - size])


def furthest(curvature: Vector, slope: Vector) -> Vector:
    """Maximise θᵀPθ + pᵀθ on the unit ball, for a positive semi-definite P."""
    values, vectors = np.linalg.eigh(curvature)
    pull, gaps = slope @ vectors / 2, values[-1] - values
    point = shrunk_to(1.0, lambda shift: pull / (gaps + shift))
    point[-1] = np.copysign(np.sqrt(max(1 - float(point[:-1] @ point[:-1]), 0)), point[-1])
    return np.asarray(vectors @ point)
