"""The real garage's cars, as they would stand had another policy been charging them.

A car's need is hidden until it is seen to stop. So an imagined car is *hungry*: it draws until it
has what the real one stopped at, or for ever if the real one has not.
"""

from copy import copy
from typing import TYPE_CHECKING, Self

import numpy as np

from steadyhand.plugins.plants.garage.fields import Ports
from steadyhand.plugins.plants.garage.supply import mean_price
from steadyhand.runtime.spaces import Action, Observation, Vector
from steadyhand.runtime.state import State

if TYPE_CHECKING:
    from steadyhand.plugins.plants.garage.plant import Garage

_FULL_WITHIN_KWH = 1e-7


class Imagined:
    """Its arrays are replaced and never changed in place, so a shallow copy is a snapshot."""

    def __init__(self, garage: "Garage", scene: Observation) -> None:
        self._garage = garage
        self.observation = scene
        self.pilots: Action = scene["pilot_a"]
        self.energy_kwh: Vector = scene["delivered_kwh"]
        self.value: Vector = np.zeros_like(self.energy_kwh)
        """The penalty that each car's energy has averted, less its price."""
        self.kw: Vector = np.zeros_like(self.energy_kwh)
        self._last_kwh: Vector = np.zeros_like(self.energy_kwh)

    def snapshot(self) -> Self:
        return copy(self)

    def save(self) -> State:
        return [self.observation, self.pilots, self.energy_kwh, self.value, self.kw, self._last_kwh]

    def restore(self, state: State) -> None:
        self.observation, self.pilots, self.energy_kwh, self.value, self.kw, self._last_kwh = state

    @classmethod
    def restored(cls, garage: "Garage", state: State) -> Self:
        cars = cls.__new__(cls)
        cars._garage = garage
        cars.restore(state)
        return cars

    def look(self, scene: Observation, need_kwh: Vector, later_ticks: int = 0) -> Observation:
        """Return what a policy would see: the real cars of `scene`, with the imagined charge."""
        garage, before = self._garage, self.observation
        period_s, tick = garage.context.period_s, scene.tick + later_ticks
        vector = scene.vector.copy()
        ports = Ports.within(scene.layout, vector)
        stayed = ports.visit == before["visit"]
        self.energy_kwh, self.value = self.energy_kwh * stayed, self.value * stayed
        ports.delivered_kwh[:], ports.last_kwh[:] = self.energy_kwh, self._last_kwh
        ports.parked_h[:] += later_ticks * period_s / 3600
        # The real car's refusal says how much it wanted, and nothing about how fast.
        usable_a = np.where(ports.usable_a > 0, ports.usable_a, garage.grid.most_a)
        ports.usable_a[:] = usable_a * self.hungry(need_kwh)
        ports.pilot_a[:], ports.locked_s[:] = before["pilot_a"], before["locked_s"]
        ports.wanting[:], ports.current_a[:] = before["wanting"], self.kw / before["kw_per_a"]
        garage.estimator.note_pilots(ports, self.pilots, (tick - before.tick) * period_s)
        ports.locked_s[:] *= stayed
        garage.estimator.bound(ports, vector[scene.layout.where["headroom"]])
        np.minimum(self.pilots * ports.wanting, ports.usable_a, out=ports.current_a)
        self._last_kwh = np.zeros_like(self._last_kwh)
        self.observation = Observation(
            scene.layout, vector, tick, scene.time + later_ticks * period_s
        )
        return self.observation

    def hungry(self, need_kwh: Vector) -> Vector:
        return (self.energy_kwh < need_kwh - _FULL_WITHIN_KWH).astype(float)

    def act(self, pilots: Action) -> None:
        self.pilots = pilots
        self.kw = power_kw(self.observation, pilots)

    def receive(self, kwh: Vector, need_kwh: Vector) -> None:
        """Take energy that came outside control, as far as each car wants it."""
        self.energy_kwh = self.energy_kwh + np.clip(need_kwh - self.energy_kwh, 0, kwh)

    def coming_kwh(self, need_kwh: Vector, ticks: int) -> Vector:
        """Return what each car would take in the next `ticks`."""
        hours = ticks * self._garage.context.period_s / 3600
        return np.minimum(self.kw * hours, np.maximum(need_kwh - self.energy_kwh, 0))

    def charge(self, need_kwh: Vector, ticks: int) -> float:
        """Let `ticks` pass, and return the energy delivered."""
        step_kwh = self.coming_kwh(need_kwh, ticks)
        total_kwh, hours = float(step_kwh.sum()), ticks * self._garage.context.period_s / 3600
        price = mean_price(self.observation, total_kwh, hours)
        worth = self._garage.settings.unmet_penalty_per_kwh - price
        self.energy_kwh, self.value = self.energy_kwh + step_kwh, self.value + worth * step_kwh
        self._last_kwh = self._last_kwh + step_kwh
        return total_kwh


def power_kw(observation: Observation, pilots: Action) -> Vector:
    """Return what each car is expected to draw under `pilots`."""
    drawn_a = np.minimum(pilots, observation["usable_a"]) * observation["wanting"]
    kw: Vector = drawn_a * observation["kw_per_a"]
    return kw
