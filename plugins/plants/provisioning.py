"""How many servers to keep awake each hour, beside solar power and perhaps a lossless battery.

With the active share x, which draws x MW, charging b, solar s, demand λ and emission rate m:

    cost = m·[x + b − s]₊ + shortfall·[λ − x]₊ + switching·|x − x_last|

With no battery this is smoothed online convex optimisation.
"""

import math
from collections.abc import Sequence

import numpy as np
import pydantic

from steadyhand.plugins.plants.chasing import Chasing
from steadyhand.plugins.plants.datacenter import EMISSION_RATE
from steadyhand.plugins.plants.plannable import Plannable, Stage, require_hourly
from steadyhand.runtime.accounts import Terms
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Vector

_STATE = [
    Field("active", "", "The share of servers that are awake."),
    Field("stored_mwh", "MWh", "In the battery."),
]
_WORLD = [
    Field("demand", "", "The share of servers that this hour's work needs."),
    Field("solar_mw", "MW", "Solar power. What is not used is lost."),
    EMISSION_RATE,
]


class Storage(Section):
    capacity_mwh: Positive = pydantic.Field(description="The most that it holds.")
    power_mw: Positive = pydantic.Field(description="The most at which it charges or discharges.")
    highest_rate: Positive = pydantic.Field(
        0.4, description="The highest emission rate, at which the budget values stored energy."
    )


class Provisioning(Chasing, Plannable):
    class Settings(Section):
        switching: Positive = pydantic.Field(2, description="The cost of waking every server.")
        shortfall: NonNegative = pydantic.Field(2, description="For an hour of unmet demand.")
        serve_all: bool = pydantic.Field(False, description="Make meeting demand a hard limit.")
        storage: Storage | None = pydantic.Field(None, description="A battery.")

    euclidean = True
    proof = (
        "The bound is proved, for no skipped tick and, with storage, a lossless battery and "
        "emission rates from 0 to highest_rate."
    )
    # Columns: active, charging, stored, imported, unmet, moved.
    rows = np.array(
        [
            [0, -1, 1, 0, 0, 0, 0, 0, -1, 0, 0, 0],
            [-1, -1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0],
            [1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0],
            [-1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0],
            [1, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 0],
        ],
        float,
    )

    def __init__(self, context: Context, settings: Settings) -> None:
        require_hourly(context)
        self.settings, self._storage = settings, settings.storage
        size, power = (2, settings.storage.power_mw) if settings.storage else (1, 0.0)
        field = Field("setting", "", "Servers awake; MW charged.", ("active", "charge_mw")[:size])
        action = ActionSpace(field, np.array([0, -power])[:size], np.array([1, power])[:size])
        super().__init__(context, _STATE[:size], _WORLD, action, np.array([1.0, 0.0])[:size])
        self.coupling = "the battery ties each hour to the next" if settings.storage else None

    def hitting(self, observation: Observation, points: Vector) -> Vector:
        drawn = np.maximum(points.sum(axis=-1) - observation["solar_mw"], 0)
        unmet = np.maximum(observation["demand"] - points[..., 0], 0)
        return observation["emission_rate"] * drawn + self.settings.shortfall * unmet  # type: ignore[no-any-return]

    def distance(self, points: Vector, other: Vector) -> Vector:
        return self.settings.switching * np.abs(points[..., 0] - other[..., 0])

    def corners(self, observation: Observation) -> Vector:
        return np.array([[self._least_active(observation)], [1.0]])

    def clip(self, observation: Observation, action: Action) -> Action:
        low = np.array([self._least_active(observation)])
        if not self._storage:
            return action.clip(low, 1)
        stored, power = observation["stored_mwh"], self._storage.power_mw
        ends = np.clip([-stored, self._storage.capacity_mwh - stored], -power, power)
        return action.clip(np.append(low, ends[0]), [1, ends[1]])

    def predict(self, observation: Observation, action: Action) -> Vector:
        return np.append(action[0], self.state(observation)[1:] + action[1:])

    def reserve(self, state: Vector, shadow: Vector) -> float:
        """Energy that only the shadow has stored may have to be bought at the highest rate."""
        behind = self._storage.highest_rate * max(shadow[1] - state[1], 0) if self._storage else 0
        return super().reserve(state, shadow) + float(behind)

    def terms(self) -> Terms:
        return Terms(allowance=0.1, stake=self.settings.switching, probation_memory_s=3 * 86400)

    def describe(self) -> Sequence[str]:
        limit = "must be met" if self.settings.serve_all else "may go unmet, at a cost"
        return [f"Servers that draw up to 1 MW. Demand {limit}."]

    def stage(self, observation: Observation) -> Stage:
        settings, storage = self.settings, self._storage
        power, capacity = (storage.power_mw, storage.capacity_mwh) if storage else (0, 0)
        return Stage(
            [0, 0, 0, observation["emission_rate"], settings.shortfall, settings.switching],
            [self._least_active(observation), -power, 0, 0, 0, 0],
            [1, power, capacity, *[math.inf] * 3],
            [0, -observation["solar_mw"], observation["demand"], 0, 0],
            [0, *[math.inf] * 4],
        )

    def carried(self, observation: Observation) -> Vector:
        stored = observation["stored_mwh"] if self._storage else 0
        return np.array([observation["active"], 0, stored, 0, 0, 0])

    def _least_active(self, observation: Observation) -> float:
        return min(max(float(observation["demand"]), 0), 1) if self.settings.serve_all else 0.0
