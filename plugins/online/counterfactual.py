"""What a tick would have cost, had the input always been u = −K·x + M·z. It is convex in M.

    x̂ = ξ + Σ_{j<h} G_j·M·z_{t−1−j}        û = −K·x̂ + M·z_t        G_j = (A − BK)ʲ·B

z holds the latest disturbances, and nature's state ξ is where K alone would have led. None of it
depends on who acted, so a learner learns as well when its proposals are ignored.
"""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from steadyhand.plugins.plants.linear.model import Model, root
from steadyhand.runtime.spaces import Vector
from steadyhand.runtime.state import State, Stateful

_FORGOTTEN = 1e-3
LONGEST_HORIZON = 500


class Counterfactual(Stateful):
    kept = ("nature", "_features", "_responses", "_from_state", "_from_inputs", "_varies")
    _varies = False

    def __init__(self, model: Model, width: int, horizon: int, *, constant: bool = False) -> None:
        """z has `width` entries, and then a 1 if `constant`."""
        states, inputs = model.b.shape
        self._width = width
        self._closed_loop = model.closed_loop
        self._roots = root(model.q), root(model.r)
        self._direct = np.vstack([np.zeros((states, inputs)), self._roots[1]])
        self.nature: Vector = np.zeros(states)
        self._features: Vector = np.zeros((horizon + 1, width + constant))
        """z at this tick and at each of the h before it."""
        self._features[0, width:] = 1
        self._responses: Vector = np.zeros((states, horizon * inputs))
        for _ in range(horizon):
            self._respond(model.b)
        self._weigh(model.gain)

    @property
    def features(self) -> Vector:
        """z."""
        return self._features[0]  # type: ignore[no-any-return]

    def blank_policy(self) -> Vector:
        return np.zeros((self._direct.shape[1], self.features.size))

    def vary(self, closed_loop: Vector, b: Vector, next_gain: Vector) -> None:
        """For a plant that varies: take the matrices of the tick that `advance` is about to end."""
        self._closed_loop, self._varies = closed_loop, True
        self._respond(b)
        self._weigh(next_gain)

    def advance(self, disturbance: Vector) -> None:
        self.nature = self._closed_loop.dot(self.nature) + disturbance
        self.remember(disturbance)

    def remember(self, signal: Vector) -> None:
        """Put `signal` at the head of z."""
        features, size = self._features, signal.size
        features[1:] = features[:-1]
        features[0, size : self._width] = features[1, : self._width - size]
        features[0, :size] = signal

    def residual(self, policy: Vector) -> Vector:
        """Return (√Q·x̂, √R·û), whose square is the loss."""
        inputs = self._features.dot(policy.T).ravel()
        return self._from_inputs.dot(inputs) + self._from_state.dot(self.nature)  # type: ignore[no-any-return]

    def gradient(self, residual: Vector) -> Vector:
        """Return the gradient of half the loss in M."""
        by_input = residual.dot(self._from_inputs).reshape(len(self._features), -1)
        return by_input.T.dot(self._features)  # type: ignore[no-any-return]

    def restore(self, state: State) -> None:
        """What fixed matrices give is not taken back: the site's may have been corrected since."""
        super().restore(state if state["varies"] else {k: state[k] for k in ("nature", "features")})

    def _respond(self, b: Vector) -> None:
        self._responses = np.hstack([b, self._closed_loop @ self._responses[:, : -b.shape[1]]])

    def _weigh(self, gain: Vector) -> None:
        self._from_state = np.vstack([self._roots[0], -self._roots[1] @ gain])
        self._from_inputs = np.hstack([self._direct, self._from_state @ self._responses])


def settling_ticks(models: Sequence[Model], share: float = _FORGOTTEN) -> int:
    """Return how long the closed loop takes to forget all but `share`, up to a limit."""
    product = np.eye(len(models[0].a))
    for ticks, model in enumerate(islice(cycle(models), LONGEST_HORIZON), start=1):
        product = model.closed_loop @ product
        if np.linalg.norm(product) < share:
            return ticks
    return LONGEST_HORIZON
