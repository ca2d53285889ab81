"""Tabular Q-learning (Watkins, 1989), on costs less their mean c̄ (Naik and others, 2024).

    Q(s, a) += (c − c̄ + γ·min Q(s', ·) − Q(s, a)) / n(s, a)^0.6

Without c̄, an action that is seldom tried would lag behind the rest on the long way to c̄/(1 − γ).
It tries each action once in each state, and then a random one with a chance that falls as one over
the visits. Q-learning is proved to converge if the table's states are Markov and every action goes
on being applied in each. Nothing is promised of how soon.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.learner import Learner
from steadyhand.plugins.decision.states import Binning, Table
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Observation

_STEP_DECAY = 0.6
_HALVING_TRIES = 50  # for each action, by when the chance of exploring has halved


class QLearning(Learner):
    kept = ("_table", "_mean", "_steps")

    class Settings(Binning):
        discount: NonNegative = Field(
            0.9, lt=1, description="The weight of the next tick's cost against this one's."
        )
        exploration: NonNegative = Field(
            0.2, le=1, description="The chance of a random action, at first."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant, settings)
        self.discount, self._exploration = settings.discount, settings.exploration
        self._table = Table(plant, settings, (2, len(self._menu)))
        self.identity = (self._table.identity, settings.discount)
        if self._table.is_single:
            message = (
                "it needs discrete states, and there are none. Give fields, each with a width."
            )
            raise InputError(Problem("bins", message))
        self._mean, self._steps = 0.0, 0

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def propose(self, observation: Observation) -> Action:
        values, counts = self._table.row(observation)
        scores = np.where(counts, values, -np.inf)
        if self._rng.random() * (1 + counts.mean() / _HALVING_TRIES) < self._exploration:
            scores = self._rng.random(len(self._menu))
        action: Action = self._menu.actions[self._menu.best(observation, scores)]
        return action

    def learn(self, step: Transition, arm: int, cost: float) -> None:
        self._steps += 1
        self._mean += (cost - self._mean) / self._steps**_STEP_DECAY
        ahead, tried = self._table.row(step.after)
        least = ahead[self._menu.best(step.after, np.where(tried, ahead, np.inf))]
        values, counts = self._table.row(step.before)
        counts[arm] += 1
        error = cost - self._mean + self.discount * least - values[arm]
        values[arm] += error / counts[arm] ** _STEP_DECAY

    def q(self, observation: Observation, action: Action) -> float:
        arm = self._menu.arm(action)
        relative = 0.0 if arm is None else self._table.row(observation)[0, arm]
        return float(relative + self._mean / (1 - self.discount))
