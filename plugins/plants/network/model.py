"""A network's matrices, and its optimal feedback (Gao and Mahajan's spectral decomposition).

With a row of X and U for each node:

    X' = X·Aᵀ + U·Bᵀ + M·(X·Dᵀ + U·Eᵀ) + W        cost = tr(Xᵀ·Hq·X·Q) + tr(Uᵀ·Hr·U·R)

Where M, Hq and Hr act as the numbers λ, q and r, that is the small system A + λD, B + λE with the
costs q·Q and r·R. So one small Riccati equation for each eigenspace gives exactly the dense gain.
"""

from dataclasses import dataclass

import numpy as np

from steadyhand.plugins.plants.linear.model import Model, spectral_radius
from steadyhand.plugins.plants.linear.riccati import solve_all
from steadyhand.plugins.plants.network.graphs import Graph, Polynomial
from steadyhand.plugins.plants.network.spectrum import decompose
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Vector

_STABLE_BELOW = 1 - 1e-9


@dataclass(frozen=True, slots=True)
class System:
    """The problem as it is stated, node by node."""

    nodes: int
    graph: Graph
    a: Vector
    b: Vector
    d: Vector
    e: Vector
    q: Vector
    r: Vector
    hq: Polynomial
    hr: Polynomial


class NetworkModel:
    """Its methods take states and actions flat, node after node.

    `a`, `b`, `q`, `r`, `cost_to_go` and `gain` are stacks, with a matrix for each eigenspace.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.state_size = system.nodes * len(system.a)
        coupling = Polynomial(system.graph, (0.0, 1.0))
        self.spectrum = decompose(system.nodes, coupling, system.hq, system.hr)
        self._refuse_bad_weights()
        eigenvalue, state_weight, input_weight = self.spectrum.values.T[:, :, None, None]
        self.a, self.b = system.a + eigenvalue * system.d, system.b + eigenvalue * system.e
        self.q, self.r = state_weight * system.q, input_weight * system.r
        self.cost_to_go, self.gain, solved = solve_all(self.a, self.b, self.q, self.r)
        for space in np.flatnonzero(~solved):
            alone = self._solved_alone(int(space))
            self.cost_to_go[space], self.gain[space] = alone.cost_to_go, alone.gain
        self._coupled = bool(system.d.any() or system.e.any())

    @property
    def least_cost(self) -> float:
        """J*, the mean cost of a tick under the optimal feedback and unit noise."""
        return float(self.spectrum.sizes @ np.trace(self.cost_to_go, axis1=1, axis2=2))

    def rows(self, flat: Vector) -> Vector:
        return flat.reshape(self.system.nodes, -1)

    def step(self, state: Vector, action: Action) -> Vector:
        """Return the next state, were there no disturbance."""
        system, x, u = self.system, self.rows(state), self.rows(action)
        after: Vector = x.dot(system.a.T) + u.dot(system.b.T)
        if self._coupled:
            after += system.graph(x.dot(system.d.T) + u.dot(system.e.T))
        return after.ravel()

    def cost(self, state: Vector, action: Action) -> float:
        system, x, u = self.system, self.rows(state), self.rows(action)
        return float(
            np.vdot(system.hq(x), x.dot(system.q)) + np.vdot(system.hr(u), u.dot(system.r))
        )

    def feedback(self, state: Vector) -> Action:
        return self.spectrum.apply(-self.gain, self.rows(state)).ravel()

    def value(self, state: Vector) -> float:
        return float(np.vdot(state, self.spectrum.apply(self.cost_to_go, self.rows(state))))

    def _refuse_bad_weights(self) -> None:
        _, state_weights, input_weights = self.spectrum.values.T
        if state_weights[space := int(state_weights.argmin())] < 0:
            raise self._refusal(
                "hq", space, f"it is {state_weights[space]:.6g}. Make it 0 or more."
            )
        if input_weights[space := int(input_weights.argmin())] <= 0:
            raise self._refusal("hr", space, f"it is {input_weights[space]:.6g}. Make it positive.")

    def _solved_alone(self, space: int) -> Model:
        try:
            alone = Model.solved(self.a[space], self.b[space], self.q[space], self.r[space])
            if spectral_radius(alone.closed_loop) < _STABLE_BELOW:
                return alone
        except InputError:
            pass
        if not self.q[space].any():
            message = "it is 0, so nothing brings that mode back to rest. Make it positive."
            raise self._refusal("hq", space, message)
        message = (
            "the optimal feedback leaves a + λ·d and b + λ·e unstable. Check those, and that q "
            "weighs every state that does not settle by itself."
        )
        raise self._refusal("graph", space, message)

    def _refusal(self, place: str, space: int, message: str) -> InputError:
        eigenvalue = self.spectrum.values[space, 0]
        return InputError(Problem(place, f"at the graph's eigenvalue {eigenvalue:.6g}, {message}"))
