"""A linear system under one of four standard disturbances."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.divergence import has_diverged

_BENCHMARK_TICKS = 2000

Adversary = Callable[[Vector, Action], Vector]
"""Picks a tick's disturbance, given its state and input."""


class LinearSimulator(Simulator):
    class Settings(Section):
        disturbance: Literal["gauss", "sine", "const", "walk"] = Field(
            "gauss",
            description="On every state: unit normal noise, a sine, 1, or a random "
            "walk that reaches unit variance in 2,000 ticks.",
        )
        scale: NonNegative = Field(1, description="Multiplies the disturbance.")
        sine_ticks: Positive = Field(64, description="The period of the sine.")
        episode_offset: NonNegative = Field(
            0, description="Each episode adds to each state's disturbance a constant up to this."
        )

    start_time = 0.0
    instant = True
    adversary: Adversary | None = None
    """Takes the place of the disturbance."""

    def __init__(self, plant: Linear, settings: Settings) -> None:
        self._models, self._sensor, self._episode = plant.models, plant.sensor, plant.episode
        self._low, self._high = plant.action.low.tolist(), plant.action.high.tolist()
        self._period_s = plant.context.period_s
        self._settings = settings
        self.duration_s = _BENCHMARK_TICKS * self._period_s
        self._state: Vector = np.zeros(len(plant.model.a))
        self._walk: Vector = np.zeros_like(self._state)
        self._offset: Vector = np.zeros_like(self._state)
        self._input = plant.safe(None)
        self._ticks = self._episode_began = self._violations = 0
        self._cost = 0.0

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._begin_episode()

    def advance(self, elapsed_s: float) -> None:
        action = self._input
        while self._ticks + 1 <= elapsed_s / self._period_s + 1e-6 and not self.diverged:
            state, model = self._state, self._models[self._ticks % len(self._models)]
            self._cost += float(state.dot(model.q.dot(state)) + action.dot(model.r.dot(action)))
            if self.adversary:
                push: Vector | float = self.adversary(state, action)
            else:
                push = self._settings.scale * self._disturbance()
            self._state = model.a.dot(state) + model.b.dot(action) + push
            self._ticks += 1
            if self._episode:
                self._state += self._offset
                self._begin_episode()
            if has_diverged(self._state, self._ticks):
                self.diverged, self._cost = True, math.inf

    def read(self) -> Vector:
        return self._state.copy() if self._sensor is None else self._sensor @ self._state

    def write(self, action: Action) -> None:
        self._input = action
        bounded = zip(self._low, action.tolist(), self._high, strict=True)
        self._violations += not all(low <= value <= high for low, value, high in bounded)

    def outcome(self) -> Outcome:
        mean_cost = self._cost / self._ticks if self._ticks else None
        return Outcome(self._cost, self._violations, {"mean_cost": mean_cost})

    def _begin_episode(self) -> None:
        if self._episode and self._ticks % self._episode.ticks == 0:
            self._state = np.array(self._episode.start, dtype=float)
            self._episode_began, most = self._ticks, self._settings.episode_offset
            self._offset = self._rng.uniform(-most, most, self._state.size)

    def _disturbance(self) -> Vector | float:
        match self._settings.disturbance:
            case "gauss":
                return self._rng.standard_normal(self._state.size)
            case "sine":
                ticks = self._ticks - self._episode_began
                return math.sin(2 * math.pi * ticks / self._settings.sine_ticks)
            case "const":
                return 1.0
            case "walk":
                self._walk = self._walk + self._rng.standard_normal(self._state.size)
                return self._walk / math.sqrt(_BENCHMARK_TICKS)
