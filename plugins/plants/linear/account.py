"""The budget's account of a linear plant or a network. With e = x − x̄ the gap to the shadow:

    κ = ū − K·e        Φ = (1 + 1/λ)·eᵀPe

Recovery is covered because ‖y + d‖² ≤ (1+λ)‖y‖² + (1 + 1/λ)‖d‖². The next gap, A·e + B·(u − ū),
does not involve the disturbance, so that needs no bound. The promise is proved, provided that
A and B are exact, no tick is skipped, and recovery stays within the input limits.
"""

import logging
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Terms, Trial
from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation, Vector

log = logging.getLogger(__name__)

_HOPELESS_STAKES = 100  # a trial this far from the shadow starts again, before it overflows
_QUIET_TICKS = 100  # recovery that keeps meeting a limit is told of once


class Regulator(Protocol):
    """A linear system with a quadratic cost and its optimal feedback, however they are held."""

    @property
    def state_size(self) -> int: ...

    def step(self, state: Vector, action: Action) -> Vector: ...

    def cost(self, state: Vector, action: Action) -> float: ...

    def feedback(self, state: Vector) -> Action:
        """Return −K·x."""

    def value(self, state: Vector) -> float:
        """Return xᵀPx."""


class LinearAccount(Account):
    kept = ("gap", "_real", "_shadow", "_shadow_action", "_shadow_cost", "_controller")
    _real: Observation
    _shadow: Observation
    _shadow_action: Action
    _shadow_cost: float

    def __init__(self, plant: Plant, model: Regulator, controller: Policy, terms: Terms) -> None:
        if not terms.allowance:
            message = "this plant's reserve is infinite at 0. Give a positive allowance."
            raise InputError(Problem("allowance", message))
        self.model = model
        self.stake = terms.stake
        self._plant = plant
        self._controller = controller
        self._inflation = 1 + 1 / terms.allowance
        self._quiet_until = 0
        self.gap: Vector = np.zeros(model.state_size)
        self.settled_cost, self.settled_action = 0.0, plant.safe(None)
        """The shadow's, in the tick before this one."""

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        entries = []
        if applied is None:
            self._shadow = observation
        else:
            ticks = observation.tick - self._real.tick
            self.settled_cost, self.settled_action = self._shadow_cost, self._shadow_action
            cost = self.model.cost(self._real["state"], applied)
            entries = [Entry(cost, self._shadow_cost, self._shadow_cost)]
            self.gap = self.gap_after(self.gap, applied, self._shadow_action, ticks)
            before, self._shadow = self._shadow, displaced(observation, -self.gap)
            self._controller.observe(Transition(before, self._shadow_action, self._shadow))
        self._decide(observation)
        return Statement(entries)

    def resume(self, observation: Observation) -> bool:
        before, self._shadow = self._shadow, displaced(observation, -self.gap)
        self._controller.observe(Transition(before, self._shadow_action, self._shadow, gap=True))
        self._decide(observation)
        return True

    def recovery(self, observation: Observation) -> Action:
        limited = self._plant.project(
            observation, self._shadow_action + self.model.feedback(self.gap)
        )
        if limited.reason and observation.tick >= self._quiet_until:
            log.warning(
                "budget: recovery was cut short (%s). The promise may fail.", limited.reason
            )
        if limited.reason:
            self._quiet_until = observation.tick + _QUIET_TICKS
        return limited.action

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        excess = self.model.cost(observation["state"], action) - self._shadow_cost
        reserve = self.reserve(self.gap_after(self.gap, action, self._shadow_action))
        return Exposure(excess, reserve, self._shadow_cost)

    def trial(self, observation: Observation) -> Trial:
        return LinearTrial(self, observation)

    def describe(self) -> Sequence[str]:
        return [
            "The bound is proved, for exact matrices a and b, no skipped tick, and input limits "
            "that recovery does not reach."
        ]

    def reserve(self, gap: Vector) -> float:
        return self._inflation * self.model.value(gap)

    def gap_after(
        self, gap: Vector, action: Action, shadow_action: Action, ticks: int = 1
    ) -> Vector:
        """Inputs are held through skipped ticks."""
        input_gap = self.input_gap(action, shadow_action)
        for _ in range(ticks):
            gap = self.model.step(gap, input_gap)
        return gap

    def input_gap(self, action: Action, shadow_action: Action) -> Action:
        return action - shadow_action

    def _decide(self, observation: Observation) -> None:
        self._real = observation
        proposal = self._controller.propose(self._shadow)
        self._shadow_action = self._plant.project(self._shadow, proposal).action
        self._shadow_cost = self.model.cost(self._shadow["state"], self._shadow_action)


class LinearTrial(Trial):
    kept = ("_gap", "observation")

    def __init__(self, account: LinearAccount, observation: Observation) -> None:
        self._account = account
        self._gap: Vector = account.gap
        self.observation = observation

    def settle(self, observation: Observation, action: Action) -> float:
        account, before = self._account, self.observation
        gain = account.settled_cost - account.model.cost(before["state"], action)
        gap = account.gap_after(
            self._gap, action, account.settled_action, observation.tick - before.tick
        )
        if not account.reserve(gap) < _HOPELESS_STAKES * account.stake:
            gap, gain = np.zeros_like(gap), -account.stake
        self._gap = gap
        self.observation = displaced(observation, gap - account.gap)
        return gain


def displaced(observation: Observation, offset: Vector) -> Observation:
    vector = observation.vector.copy()
    vector[: offset.size] += offset
    return Observation(observation.layout, vector, observation.tick, observation.time)
