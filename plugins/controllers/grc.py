"""The gradient response controller (Simchowitz, Singh and Hazan, COLT 2020), on outputs alone.

    y_nat = y − C·s        s' = A·s + B·u        u = M·(y_nat,t; …; y_nat,t−H+1)

Nature's output y_nat is what would have been seen with no input. Regret against stabilising linear
dynamic controllers is O(√T), if the plant is stable and known and no input limit binds. Where the
whole state is measured LQR closes a loop first, so that the plant need not be stable.
"""

from dataclasses import replace

import numpy as np
from pydantic import Field

from steadyhand.plugins.controllers.gpc import Learning
from steadyhand.plugins.online.counterfactual import Counterfactual, settling_ticks
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.linear.model import spectral_radius
from steadyhand.plugins.plants.linear.regulated import regulated
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation, Vector


class Grc(Remembering):
    kept = ("_past", "_learner", "_forced")

    class Settings(Learning):
        memory: int = Field(5, ge=1, le=200, strict=True, description="H: outputs that it acts on.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._plant = plant = regulated(plant, constant=True, outputs=True)
        model, self._sensor = plant.model, np.eye(plant.state_size)
        if plant.sensor is not None:
            model, self._sensor = replace(model, gain=0 * model.gain), plant.sensor
        if spectral_radius(model.closed_loop) >= 1:
            message = "it needs a stable plant. Close a loop first, and give that loop as a."
            raise InputError(Problem("use", message))
        self._model = model
        self._unsensor = np.linalg.pinv(self._sensor)
        """Gives a state with the same output, and so with the same cost."""
        self._past = Counterfactual(
            model,
            settings.memory * plant.state_size,
            settings.horizon or settling_ticks([model]),
            constant=settings.constant,
        )
        self._learner = settings.optimiser(self._past.blank_policy())
        self._forced: Vector = np.zeros(len(model.a))
        """s: the part of the state that inputs have caused."""

    def propose(self, observation: Observation) -> Action:
        return self._learner.point @ self._past.features + self._feedback(observation)

    def observe(self, transition: Transition) -> None:
        model, past = self._model, self._past
        own_input = transition.applied - self._feedback(transition.before)
        for _ in range(1 if transition.gap else transition.after.tick - transition.before.tick):
            self._forced = model.step(self._forced, own_input - model.gain @ self._forced)
        if not self._plant.is_step(transition):
            if self._plant.episode:
                self._forced = 0 * self._forced
            past.remember(np.zeros(len(self._sensor)))
            return
        natural = self._output(transition.after) - self._sensor @ self._forced
        past.remember(natural)
        past.nature = self._unsensor @ natural
        self._learner.update(past.gradient(past.residual(self._learner.point)))

    def _output(self, observation: Observation) -> Vector:
        return observation.vector[: len(self._sensor)]

    def _feedback(self, observation: Observation) -> Action:
        return -self._model.gain @ (self._unsensor @ self._output(observation))
