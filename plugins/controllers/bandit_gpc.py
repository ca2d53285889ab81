"""GPC that is told only each tick's cost ("Non-stochastic control with bandit feedback", 2020).

    u = −K·x + (M + δ·E)·z        ĝ = (d/δ)·(c − b)·Σ_{i<h} E_{t−i}

E is a random direction. The published form has expected regret Õ(T^¾) against disturbances fixed
in advance; the baseline b and the fixed δ are practical changes without a proof. It never stops
shaking the actuator, and learns nothing from a tick whose proposal was altered.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.controllers.gpc import Gpc, Learning
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Positive
from steadyhand.runtime.spaces import Action, Observation, Vector

_HORIZON = 5  # each further tick adds variance
_BASELINE_RATE = 0.05


class BanditGpc(Gpc):
    kept = (*Gpc.kept, "_directions", "_baseline", "_direction", "_proposal")

    class Settings(Learning):
        exploration: Positive = Field(0.2, description="δ: how far it shakes its gains.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        if settings.exploration >= settings.radius:
            raise InputError(Problem("exploration", "give less than the radius."))
        inner = settings.radius - settings.exploration
        super().__init__(plant, settings.model_copy(update={"radius": inner}))
        self._exploration = settings.exploration
        self._direction = self._past.blank_policy()
        self._directions = np.zeros((settings.horizon or _HORIZON, *self._direction.shape))
        self._baseline: float | None = None
        self._proposal: Action | None = None

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def propose(self, observation: Observation) -> Action:
        direction = self._rng.standard_normal(self._direction.shape)
        self._direction = direction / np.linalg.norm(direction)
        self._proposal = super().propose(observation)
        return self._proposal

    def _policy(self, observation: Observation) -> Vector:
        return self._learner.point + self._exploration * self._direction

    def _learn(self, transition: Transition) -> None:
        followed = self._proposal is not None and np.array_equal(self._proposal, transition.applied)
        self._directions[1:] = self._directions[:-1]
        self._directions[0], self._proposal = self._direction * followed, None
        cost = self._plant.cost(transition)
        baseline = cost if self._baseline is None else self._baseline
        scale = self._direction.size / self._exploration * (cost - baseline)
        self._learner.update(scale * self._directions.sum(axis=0))
        self._baseline = baseline + _BASELINE_RATE * (cost - baseline)
