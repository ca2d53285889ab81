"""A linear system under one of four standard disturbances."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.settings import NonNegative, Section
from steadyhand.runtime.spaces import Action, Vector

_BENCHMARK_TICKS = 2000
_SINE_TICKS = 64


class LinearSimulator(Simulator):
    class Settings(Section):
        disturbance: Literal["gauss", "sine", "const", "walk"] = Field(
            "gauss",
            description="On every state: unit normal noise, a sine of 64 ticks, 1, or a random "
            "walk that reaches unit variance in 2,000 ticks.",
        )
        scale: NonNegative = Field(1, description="Multiplies the disturbance.")

    start_time = 0.0
    instant = True

    def __init__(self, plant: Linear, settings: Settings) -> None:
        self._model = plant.model
        self._range = plant.action
        self._period_s = plant.context.period_s
        self._settings = settings
        self.duration_s = _BENCHMARK_TICKS * self._period_s
        self._state: Vector = np.zeros(len(plant.model.a))
        self._walk: Vector = np.zeros_like(self._state)
        self._input = plant.safe(None)
        self._ticks = self._violations = 0
        self._cost = 0.0

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def advance(self, elapsed_s: float) -> None:
        model, action = self._model, self._input
        while self._ticks + 1 <= elapsed_s / self._period_s + 1e-6:
            state = self._state
            self._cost += float(state.dot(model.q.dot(state)) + action.dot(model.r.dot(action)))
            push = self._settings.scale * self._disturbance()
            self._state = model.a.dot(state) + model.b.dot(action) + push
            self._ticks += 1

    def read(self) -> Vector:
        return self._state.copy()

    def write(self, action: Action) -> None:
        self._input = action
        within = (self._range.low <= action) & (action <= self._range.high)
        self._violations += not within.all()

    def outcome(self) -> Outcome:
        mean_cost = self._cost / self._ticks if self._ticks else None
        return Outcome(self._cost, self._violations, {"mean_cost": mean_cost})

    def _disturbance(self) -> Vector | float:
        match self._settings.disturbance:
            case "gauss":
                return self._rng.standard_normal(self._state.size)
            case "sine":
                return math.sin(2 * math.pi * self._ticks / _SINE_TICKS)
            case "const":
                return 1.0
            case "walk":
                self._walk = self._walk + self._rng.standard_normal(self._state.size)
                return self._walk / math.sqrt(_BENCHMARK_TICKS)
