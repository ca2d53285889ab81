"""An advisor's own run on hungry cars, scored against the trusted shadow as each car leaves."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from steadyhand.plugins.plants.garage.imagined import Imagined
from steadyhand.runtime.accounts import Trial
from steadyhand.runtime.spaces import Action, Observation, Vector

if TYPE_CHECKING:
    from steadyhand.plugins.plants.garage.plant import Garage

Closing = tuple[Imagined, Vector, Vector]
"""The trusted shadow and the known needs as the last tick ended, and the needs for this one."""


class GarageTrial(Trial):
    kept = ("observation", "_scene", "_cars", "_curves", "_unproved")

    def __init__(
        self,
        garage: "Garage",
        scene: Observation,
        trusted: Imagined,
        closing: Callable[[], Closing],
    ) -> None:
        self._garage = garage
        self._closing = closing
        self._scene = self.observation = scene
        self._cars = Imagined(garage, scene)
        self._cars.energy_kwh, self._cars.value = trusted.energy_kwh, trusted.value  # start level
        starts = zip(trusted.energy_kwh.tolist(), trusted.value.tolist(), strict=True)
        self._curves: list[list[tuple[float, float]]] = [[(0.0, 0.0), start] for start in starts]
        """Each car's energy and value whenever the price changed."""
        self._unproved = 0.0
        self._needs_kwh: dict[tuple[int, float], float] = {}
        """By charger and visit, where a recording has told them ahead of time."""

    def foresee(self, observation: Observation) -> None:
        for port in (observation["plugged"] > observation["wanting"]).nonzero()[0].tolist():
            car = port, float(observation["visit"][port])
            self._needs_kwh[car] = float(observation["delivered_kwh"][port])

    def unproved_gain(self) -> float:
        """The worth of energy beyond what each car is known to have wanted."""
        return self._unproved

    def settle(self, observation: Observation, action: Action) -> float:
        trusted, need_kwh, next_need_kwh = self._closing()
        cars, before = self._cars, self._scene
        need_kwh = self._foreseen(need_kwh, before)
        cars.act(action)
        cars.charge(need_kwh, observation.tick - before.tick)
        stayed = (observation["visit"] == before["visit"]) & (observation["plugged"] > 0)
        left = (before["plugged"] > 0) & ~stayed
        repriced = observation["price"] != before["price"]
        for port in (before["plugged"] if repriced else left).nonzero()[0]:
            self._curves[port].append((cars.energy_kwh[port], cars.value[port]))
        gain = 0.0
        for port in left.nonzero()[0]:
            # Energy counts only as far as the car is known to have wanted it.
            wanted_kwh = need_kwh[port]
            if np.isinf(wanted_kwh):
                wanted_kwh = max(before["delivered_kwh"][port], trusted.energy_kwh[port])
            energies_kwh, values = zip(*self._curves[port], strict=True)
            proved = float(np.interp(wanted_kwh, energies_kwh, values))
            gain += proved - float(trusted.value[port])
            if np.isinf(need_kwh[port]):
                self._unproved += max(float(values[-1]) - proved, 0.0)
            self._curves[port] = [(0.0, 0.0)]
        self._scene = observation
        self.observation = cars.look(observation, self._foreseen(next_need_kwh, observation))
        return gain

    def _foreseen(self, need_kwh: Vector, scene: Observation) -> Vector:
        """Without this, a car that is ahead of the real one takes power that it never wanted."""
        if not self._needs_kwh:
            return need_kwh
        cars = zip(enumerate(scene["visit"].tolist()), need_kwh.tolist(), strict=True)
        return np.array([self._needs_kwh.get(car, known) for car, known in cars])
