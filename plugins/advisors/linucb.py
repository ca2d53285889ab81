"""LinUCB (Li, Chu, Langford and Schapire, 2010): each action's cost is linear in the state.

Take the least  prediction_a − α·σ·width_a  of a ridge regression for each action, where σ is the
standard deviation of the costs seen. It suits actions that do not affect later states. Where cost
is not linear in its terms it can settle on a wrong action. Nothing is guaranteed.
"""

import math

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.learner import Learner
from steadyhand.plugins.decision.states import Seeing, Terms, inputs_of
from steadyhand.plugins.solvers.ridge import Ridges
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Observation, Vector


class LinUcb(Learner):
    kept = ("_ridges", "_origin", "_mean", "_scatter")

    class Settings(Seeing):
        exploration: NonNegative = Field(2, description="α, in standard deviations of the cost.")
        degree: int = Field(
            1, ge=1, le=3, strict=True, description="Above 1, products of fields are terms too."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant, settings)
        self._exploration = settings.exploration
        inputs = inputs_of(plant, settings.state)
        self.identity = (inputs, settings.degree)
        self._terms = Terms(inputs, settings.degree, len(self._menu), by_level=False)
        self._ridges = Ridges(len(self._menu), self._terms.size)
        self._origin: Vector | None = None
        self._mean = self._scatter = 0.0

    def propose(self, observation: Observation) -> Action:
        counts = self._ridges.counts
        costs, widths = self._ridges.predict(self._row(observation)[0])
        deviation = math.sqrt(self._scatter / (counts.sum() or 1)) or 1.0
        scores = np.where(counts, costs - self._exploration * deviation * widths, -np.inf)
        action: Action = self._menu.actions[self._menu.best(observation, scores)]
        return action

    def learn(self, step: Transition, arm: int, cost: float) -> None:
        self._ridges.add(np.array([arm]), self._row(step.before), np.array([cost]))
        error = cost - self._mean
        self._mean += error / self._ridges.counts.sum()
        self._scatter += error * (cost - self._mean)

    def _row(self, observation: Observation) -> Vector:
        if self._origin is None:
            self._origin = observation.vector
        return self._terms(observation.vector[None], self._origin)
