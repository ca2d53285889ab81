"""The gradient perturbation controller (Agarwal, Bullins, Hazan, Kakade and Singh, ICML 2019).

    u = −K·x + M·(w_{t−1}; …; w_{t−H})

M descends the counterfactual loss. For any bounded disturbances, regret against the best fixed M
is O(√T) up to logarithms, if the model is exact and no input limit binds. That bounds a mean cost,
never a state. The paper bounds each block of M and takes a fixed step; here M stays in one ball,
and the step is normalised so that it needs no tuning to the units. With a wrong model M closes a
second loop, so keep `radius` small.
"""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.counterfactual import (
    LONGEST_HORIZON,
    Counterfactual,
    settling_ticks,
)
from steadyhand.plugins.online.descent import GradientDescent, NewtonStep, Optimiser
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.linear.regulated import Regulated, regulated
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation, Vector

_MOST_NEWTON_ENTRIES = 1000  # it keeps a matrix of this size squared


class Learning(Section):
    memory: int = Field(3, ge=1, le=200, strict=True, description="H: past ticks that it acts on.")
    horizon: int | None = Field(
        None,
        ge=1,
        le=LONGEST_HORIZON,
        strict=True,
        description="h: ticks for which an input has effect. Default: until 0.1% is left.",
    )
    rate: Positive = Field(0.1, description="The length of the first step. 0.03 to 1 is usual.")
    radius: Positive = Field(5, description="Bounds the learnt gains, in the Frobenius norm.")
    constant: bool = Field(False, description="Also learn a constant input, as for a set-point.")
    forget_ticks: float | None = Field(
        None,
        ge=1,
        description="Forget old gradients over this many ticks, so that steps never shrink to "
        "nothing. This forfeits the regret bound. Default: never.",
    )
    method: Literal["gradient", "newton"] = Field(
        "gradient", description="Online gradient descent, or the online Newton step."
    )

    def optimiser(self, start: Vector) -> Optimiser:
        if self.method == "gradient":
            retention = 1 - 1 / self.forget_ticks if self.forget_ticks else 1.0
            return GradientDescent(start, self.radius, self.rate, retention)
        if start.size > _MOST_NEWTON_ENTRIES:
            message = f'{start.size} gains are too many for it. Use "gradient", or less memory.'
            raise InputError(Problem("method", message))
        return NewtonStep(start, self.radius, caution=1 / (100 * self.rate))


class Gpc(Remembering):
    Settings = Learning
    kept: ClassVar[tuple[str, ...]] = ("_past", "_learner")

    def __init__(self, plant: Plant, settings: Learning) -> None:
        self._plant: Regulated = regulated(plant)
        models = self._plant.models
        self._varies = len(models) > 1
        self._past = Counterfactual(
            models[0],
            settings.memory * self._plant.state_size,
            settings.horizon or settling_ticks(models),
            constant=settings.constant,
        )
        self._learner = settings.optimiser(self._past.blank_policy())

    def propose(self, observation: Observation) -> Action:
        feedback = self._plant.model_at(observation.tick).gain.dot(observation["state"])
        return self._policy(observation).dot(self._past.features) - feedback  # type: ignore[no-any-return]

    def observe(self, transition: Transition) -> None:
        plant = self._plant
        if self._varies:
            model = plant.model_at(transition.before.tick)
            self._past.vary(model.closed_loop, model.b, plant.model_at(transition.after.tick).gain)
        disturbance = plant.disturbance(transition)
        if disturbance is None:
            self._past.advance(np.zeros(plant.state_size))
        else:
            self._past.advance(disturbance)
            self._learn(transition)

    def _policy(self, observation: Observation) -> Vector:
        return self._learner.point

    def _learn(self, transition: Transition) -> None:
        self._learner.update(self._past.gradient(self._past.residual(self._learner.point)))
