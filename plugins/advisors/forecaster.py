"""Forecasts the disturbances by autoregression, and adds to LQR the input that meets them."""

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.counterfactual import settling_ticks
from steadyhand.plugins.online.forecasts import Anticipation
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.linear.regulated import regulated
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.settings import Section
from steadyhand.runtime.spaces import Observation, Vector

_LONGEST_FORECAST = 50
_RIDGE = 1e-6


class Forecaster(Remembering):
    """One filter serves every state."""

    kept = ("_recent", "_moments", "_largest")

    class Settings(Section):
        order: int = Field(4, ge=1, le=100, strict=True, description="Past ticks that it uses.")
        forget_ticks: float = Field(500, ge=2, description="How long it remembers.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._plant = plant = regulated(plant, constant=True)
        self._anticipation = Anticipation(plant.model)
        self._retention = 1 - 1 / settings.forget_ticks
        self._horizon = min(settling_ticks(plant.models), _LONGEST_FORECAST)
        self.outputs = {"forecast": (self._horizon, plant.state_size)}
        self._recent = np.zeros((settings.order, plant.state_size))
        self._moments = np.zeros((settings.order + 1,) * 2)
        self._largest = 0.0

    def propose(self, observation: Observation) -> dict[str, Vector]:  # type: ignore[override]
        order, spread = len(self._recent), self._moments[:-1, :-1]
        ridge = (_RIDGE * spread.trace() + 1e-100) * np.eye(order)
        weights = np.linalg.solve(spread + ridge, self._moments[:-1, -1])
        series = np.vstack([self._recent, np.zeros(self.outputs["forecast"])])
        for ahead in range(self._horizon):
            series[order + ahead] = weights.dot(series[ahead : order + ahead])
        forecast = series[order:].clip(-self._largest, self._largest)
        feedback = self._plant.model.gain @ observation["state"]
        return {
            "action": self._anticipation.feed_forward(forecast) - feedback,
            "forecast": forecast,
        }

    def observe(self, transition: Transition) -> None:
        if (disturbance := self._plant.disturbance(transition)) is not None:
            window = np.vstack([self._recent, disturbance])
            self._moments = self._retention * self._moments + window @ window.T
            self._recent, self._largest = window[1:], max(self._largest, np.abs(disturbance).max())
