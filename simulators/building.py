"""A building in made-up weather: a sine of temperature, and clear-sky sun. It shifts to winter."""

import numpy as np
from pydantic import Field
from scipy.linalg import expm

from steadyhand.plugins.plants.building import Building
from steadyhand.runtime.settings import NonNegative, Number
from steadyhand.runtime.spaces import Action, Vector
from steadyhand.simulators.stepped import Changing, Stepped, daily_swing, daylight

_SOLAR_SHARE = 0.03024  # of the irradiance on a window, as in SustainGym at 300 s
_PERSON_W = 78.5


class BuildingSimulator(Stepped):
    class Settings(Changing):
        mean_c: Number = Field(30, description="The outside air's daily mean.")
        shifted_mean_c: Number = Field(10, description="That mean after the shift.")
        swing_k: NonNegative = Field(7, description="How far the day swings from its mean.")
        ground_c: Number = Field(20, description="The ground's temperature.")
        sun_w_per_m2: NonNegative = Field(900, description="Irradiance at noon.")
        people: NonNegative = Field(0, description="In each zone.")

    duration_s = 2 * 86400

    def __init__(self, plant: Building, settings: Settings) -> None:
        super().__init__(plant, settings)
        self._site, self._weather = plant.settings, settings
        zones = plant.settings.zones
        names, size = list(zones), len(zones)
        capacity, self._power_w, self._outside, self._ground, self._window = np.transpose(
            [
                (z.capacity_kj_per_k, z.power_w, z.outside_w_per_k, z.ground_w_per_k, z.window_m2)
                for z in zones.values()
            ]
        )
        walls = np.array([[z.walls_w_per_k.get(name, 0) for name in names] for z in zones.values()])
        walls = walls + walls.T
        flows = walls - np.diag(walls.sum(axis=1) + self._outside + self._ground)
        rates = np.hstack([flows, np.eye(size)]) / (1000 * capacity[:, None])
        step = expm(self._period_s * np.vstack([rates, np.zeros_like(rates)]))
        self._kept, self._per_watt = np.hsplit(step[:size], 2)
        self.state = np.zeros(size)

    def step(self, tick: int, action: Action) -> dict[str, float]:
        heat_w = self._gains_w(tick) + self._power_w * action
        self.state = self._kept @ self.state + self._per_watt @ heat_w
        return {
            "effort": self._site.effort * float(np.linalg.norm(action)),
            "discomfort": self._site.comfort * float(np.linalg.norm(self.state)),
        }

    def hindsight_plan(self, duration_s: float) -> Vector | None:
        """Hold the setpoint exactly. There is no plan unless duality shows that this is best."""
        ticks = range(max(1, self.ticks_in(duration_s)))
        plan = -np.array([self._gains_w(tick) for tick in ticks]) / self._power_w
        slopes = plan / np.maximum(np.linalg.norm(plan, axis=1, keepdims=True), 1e-300)
        prices = self._site.effort * slopes @ np.linalg.inv(self._per_watt * self._power_w)
        prices[:-1] -= prices[1:] @ self._kept
        best = np.linalg.norm(prices, axis=1).max() <= self._site.comfort
        return plan if best and np.abs(plan).max() <= 1 else None

    def hindsight(self, duration_s: float) -> float | None:
        plan = self.hindsight_plan(duration_s)
        return (
            None if plan is None else self._site.effort * float(np.linalg.norm(plan, axis=1).sum())
        )

    def _gains_w(self, tick: int) -> Vector:
        """Return the heat that each zone would gain if all were at the setpoint."""
        weather, hour, setpoint_c = self._weather, self.hour(tick), self._site.setpoint_c
        mean_c = weather.shifted_mean_c if self.shifted(tick) else weather.mean_c
        air_k = mean_c + weather.swing_k * daily_swing(hour) - setpoint_c
        sun = _SOLAR_SHARE * weather.sun_w_per_m2 * daylight(hour) * self.luck(tick)
        gains = self._outside * air_k + self._ground * (weather.ground_c - setpoint_c)
        return np.asarray(gains + self._window * sun + _PERSON_W * weather.people)
