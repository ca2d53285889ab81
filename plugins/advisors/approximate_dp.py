"""Approximate dynamic programming: fitted Q (Ernst, Geurts and Wehenkel, 2005) on a model.

Each tick it simulates a few steps onwards from the present state, adds them to a pool of the latest
ones, and regresses Q(s, a) on  c + γ·min Q(s', ·)  over the pool once more. Q is a polynomial for
each action, so its size does not depend on the number of states. Fitted Q can diverge, so values
are kept within what the pool's costs could add up to. Nothing is guaranteed.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.learner import Chooser
from steadyhand.plugins.decision.needs import dynamics_of
from steadyhand.plugins.decision.states import Seeing, Terms, inputs_of
from steadyhand.plugins.solvers.ridge import Ridges
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Observation, Vector

_STRAY = 0.5  # the chance that a simulated step takes a random action
_OPENING_ROUNDS = 25  # a tick, until the pool is full: a fit to a few steps is bad advice
_MOST_NUMBERS = 4_000_000


class ApproximateDp(Chooser):
    kept = ("_rows", "_following", "_arms", "_costs", "_steps", "_weights", "_origin")

    class Settings(Seeing):
        discount: NonNegative = Field(
            0.9, lt=1, description="The weight of the next tick's cost against this one's."
        )
        degree: int = Field(
            2, ge=1, le=3, strict=True, description="Above 1, products of fields are terms too."
        )
        steps: int = Field(10, ge=1, le=1000, strict=True, description="Simulated in each tick.")
        pool: int = Field(1000, ge=100, strict=True, description="How many of those it keeps.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._dynamics = dynamics_of(plant)
        super().__init__(plant, settings)
        self._settings = settings
        inputs, arms = inputs_of(plant, settings.state), len(self._menu)
        self.identity = (inputs, settings.degree, settings.pool)
        self._terms = Terms(inputs, settings.degree, arms, by_level=True)
        width = self._terms.size + 1
        if settings.pool > (most := _MOST_NUMBERS // (2 * width + arms)):
            raise InputError(Problem("pool", f"that is too many for this plant. Keep to {most}."))
        self._rows: Vector = np.zeros((settings.pool, width))
        self._following: Vector = np.zeros((settings.pool, width))
        self._arms, self._costs = np.zeros(settings.pool, np.intp), np.zeros(settings.pool)
        self._steps = 0
        self._weights: Vector = np.zeros((arms, width))
        self._origin: Vector | None = None

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def propose(self, observation: Observation) -> Action:
        for _ in range(_OPENING_ROUNDS if self._steps < self._costs.size else 1):
            self._simulate(observation)
            self._fit()
        arm = self._menu.best(observation, self._weights @ self._row(observation))
        action: Action = self._menu.actions[arm]
        return action

    def _simulate(self, now: Observation) -> None:
        """An arm that the limits change is worth what they change it to."""
        rng, row = self._rng, self._row(now)
        for _ in range(self._settings.steps):
            stray = rng.random() < _STRAY
            arm = int(rng.integers(len(self._menu)) if stray else (self._weights @ row).argmin())
            slot, self._steps = self._steps % self._costs.size, self._steps + 1
            self._rows[slot], self._arms[slot] = row, arm
            self._costs[slot], now = self._dynamics.sample(now, self._menu.taken(now, arm), rng)
            self._following[slot] = row = self._row(now)

    def _fit(self) -> None:
        """Only differences in Q matter, so the values ahead are taken about their mean."""
        filled, discount = slice(min(self._steps, self._costs.size)), self._settings.discount
        costs = self._costs[filled]
        ahead = (self._weights @ self._following[filled].T).min(axis=0)
        reach = np.ptp(costs) / (1 - discount)
        targets = costs + discount * (ahead - ahead.mean()).clip(-reach, reach)
        ridges = Ridges(len(self._menu), self._terms.size)
        ridges.add(self._arms[filled], self._rows[filled], targets)
        self._weights = ridges.weights()

    def _row(self, observation: Observation) -> Vector:
        if self._origin is None:
            self._origin = observation.vector
        row: Vector = self._terms(observation.vector[None], self._origin)[0]
        return row
