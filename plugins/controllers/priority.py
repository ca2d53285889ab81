"""Controllers that serve cars fully, one after another, in order of urgency.

Both go by what drivers state. A car that has had its request, or has outstayed its stated
departure, goes to the back.
"""

from abc import ABC, abstractmethod

import numpy as np

from steadyhand.plugins.plants.garage.fields import Ports
from steadyhand.plugins.plants.garage.plant import as_garage
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.spaces import Action, Observation, Vector


class InOrder(ABC):
    def __init__(self, plant: Plant) -> None:
        self._garage = as_garage(plant)

    def propose(self, observation: Observation) -> Action:
        ports = Ports.of(observation)
        left_h = ports.stay_h - ports.parked_h
        owed_kwh = ports.requested_kwh - ports.delivered_kwh
        charging_h = owed_kwh / (ports.kw_per_a * np.maximum(ports.ceiling_a, 1))
        order = np.lexsort((self.slack_h(left_h, charging_h), (owed_kwh <= 0) | (left_h <= 0)))
        return self._garage.room(observation).serve(ports.floor_a, ports.ceiling_a, order)

    @abstractmethod
    def slack_h(self, left_h: Vector, charging_h: Vector) -> Vector:
        """Return each car's rank: the least goes first."""


class EarliestDeadline(InOrder):
    def slack_h(self, left_h: Vector, charging_h: Vector) -> Vector:
        return left_h


class LeastLaxity(InOrder):
    def slack_h(self, left_h: Vector, charging_h: Vector) -> Vector:
        return left_h - charging_h
