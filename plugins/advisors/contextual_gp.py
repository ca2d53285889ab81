"""Contextual GP-UCB (Krause and Ong, 2011): cost is smooth in the state and in the action.

Take the least  m − α·√v  of a Gaussian process over both. Levels count as numbers, in their order.
Its time is cubic in the points that it keeps, so past `memory` the two most alike are merged into
one. It suits actions that do not affect later states. Nothing is guaranteed.
"""

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.learner import Learner
from steadyhand.plugins.decision.states import Seeing, inputs_of
from steadyhand.plugins.solvers import gp
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Observation, Vector

_MOST_COORDINATES = 20
_FIRST_FIT, _FIT_GROWTH, _LONGEST_FIT_GAP = 8, 1.5, 1000  # in samples


class ContextualGp(Learner):
    kept = ("_points", "_means", "_counts", "_scatter", "_shape", "_next_fit")

    class Settings(Seeing):
        exploration: NonNegative = Field(2, description="α, in standard deviations.")
        memory: int = Field(100, ge=10, le=500, strict=True, description="The most points kept.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant, settings)
        self._settings = settings
        inputs = inputs_of(plant, settings.state)
        self.identity = (inputs, settings.memory)
        self._places = [each.place for each in inputs]
        if (size := len(inputs) + plant.action.low.size) > _MOST_COORDINATES:
            message = f"with the action that makes {size} numbers. Keep to {_MOST_COORDINATES}."
            raise InputError(Problem("state", message))
        self._points: Vector = np.zeros((0, size))
        self._means: Vector = np.zeros(0)
        self._counts: Vector = np.zeros(0)
        self._scatter, self._next_fit = 0.0, float(_FIRST_FIT)
        self._shape = gp.usual_shape(size)

    def propose(self, observation: Observation) -> Action:
        actions = self._menu.actions
        scores = np.abs(np.arange(len(actions)) - len(actions) / 2)  # start in the middle
        if self._means.size:
            states = np.tile(observation.vector[self._places], (len(actions), 1))
            samples, spans = self._samples()
            means, doubts = gp.predict(samples, self._shape, np.hstack([states, actions]) / spans)
            scores = means - self._settings.exploration * doubts
        action: Action = actions[self._menu.best(observation, scores)]
        return action

    def learn(self, step: Transition, arm: int, cost: float) -> None:
        point = np.append(step.before.vector[self._places], step.applied)
        twins = np.flatnonzero((self._points == point).all(axis=1))
        self._points = np.vstack([self._points, point])
        self._means, self._counts = np.append(self._means, cost), np.append(self._counts, 1)
        if twins.size:
            self._merge(twins[0], -1)
        elif self._means.size > self._settings.memory:
            points = self._samples()[0].points
            likeness = gp.kernel(points, points, self._shape) - 2 * np.eye(len(points))
            self._merge(*divmod(int(likeness.argmax()), len(points)))
        if (seen := self._counts.sum()) >= self._next_fit:
            self._shape = gp.fitted_shape(self._samples()[0])
            self._next_fit = min(_FIT_GROWTH * seen, seen + _LONGEST_FIT_GAP)

    def _samples(self) -> tuple[gp.Samples, Vector]:
        """Return the samples, and the span of each coordinate, by which they have been divided."""
        spans = np.ptp(self._points, axis=0)
        spans[len(self._places) :] = np.ptp(self._menu.actions, axis=0)
        spans[spans == 0] = 1
        return gp.Samples(self._points / spans, self._means, self._counts, self._scatter), spans

    def _merge(self, kept: int, gone: int) -> None:
        share = self._counts[gone] / (self._counts[kept] + self._counts[gone])
        gap = self._means[gone] - self._means[kept]
        self._scatter += share * self._counts[kept] * gap**2
        self._points[kept] += share * (self._points[gone] - self._points[kept])
        self._means[kept] += share * gap
        self._counts[kept] += self._counts[gone]
        self._points, self._means, self._counts = (
            np.delete(each, gone, axis=0) for each in (self._points, self._means, self._counts)
        )
