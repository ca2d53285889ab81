"""A planar quadcopter in wind that grows with height, and in gusts that differ by flight."""

import math

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.quadcopter import GRAVITY, Quadcopter
from steadyhand.runtime.settings import Number
from steadyhand.runtime.spaces import Action
from steadyhand.simulators.stepped import Changing, Stepped

_FLIGHTS = 12
_SUBSTEPS = 5
_DRAG_PER_S = 0.3
_SHEAR_PER_M = 0.2


class QuadcopterSimulator(Stepped):
    class Settings(Changing):
        wind_mps: Number = Field(8, description="At the goal's height. The shift reverses it.")

    def __init__(self, plant: Quadcopter, settings: Settings) -> None:
        super().__init__(plant, settings)
        self._craft, self._model, self._wind_mps = plant.settings, plant.model, settings.wind_mps
        self.duration_s = _FLIGHTS * self._craft.episode.ticks * self._period_s
        self.state = np.array(self._craft.episode.start, dtype=float)
        self._miss_m = math.nan

    def step(self, tick: int, action: Action) -> dict[str, float]:
        craft, state = self._craft, self.state
        error, effort = state @ self._model.q @ state, action @ self._model.r @ action
        costs = {"error": float(error), "effort": float(effort)}
        flight, step = divmod(tick, craft.episode.ticks)
        if step == craft.episode.ticks - 1:
            self._miss_m = math.hypot(state[0], state[1])
            self.state = np.array(craft.episode.start, dtype=float)
            return costs
        wind = self._wind_mps * self.luck(flight) * (-1 if self.shifted(tick) else 1)
        left, right = action + craft.mass_kg * GRAVITY / 2
        lift = (left + right) / craft.mass_kg
        spin = (right - left) * craft.arm_m / craft.inertia_kgm2
        for _ in range(_SUBSTEPS):
            _, height, tilt, across, up, turn = state.tolist()
            air = wind * (1 + math.tanh(_SHEAR_PER_M * height))
            push = _DRAG_PER_S * (air - across) - lift * math.sin(tilt)
            rise = lift * math.cos(tilt) - GRAVITY - _DRAG_PER_S * up
            rates = np.array([across, up, turn, push, rise, spin])
            state = state + self._period_s / _SUBSTEPS * rates
        self.state = state
        return costs

    def figures(self) -> dict[str, float]:
        return {"last_miss_m": self._miss_m}
