"""Three gas turbines with boilers, and a steam turbine, that meet demands for power and steam.

A linear stand-in, in round numbers, for the plant in SustainGym (Yeh et al., NeurIPS 2023). It
models no real plant. With gas power P, boiler steam H, steam F to the turbine and its power S:

    45 ≤ P ≤ 170      240 + 1.5·P ≤ H ≤ 520 + 1.8·P      F ≤ 1200      25 ≤ S ≤ 0.07·F
    fuel = Σ 16 + 0.36·P + 0.06·(H − 240 − 1.5·P)        power = ΣP + S − 14      steam = ΣH − F

A tick costs its fuel, the ramping of P and S, and any shortfall of power or steam.
"""

import math
from collections.abc import Sequence

import numpy as np
import pydantic

from steadyhand.plugins.plants.chasing import Chasing
from steadyhand.plugins.plants.plannable import Plannable, Stage
from steadyhand.runtime.accounts import Terms
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Vector

_PARTS = (
    *(f"gas-{number}-mw" for number in "123"),
    *(f"boiler-{number}-klbph" for number in "123"),
    *("turbine-klbph", "turbine-mw"),
)
_GAS, _BOILERS, _FEED, _TURBINE = slice(0, 3), slice(3, 6), 6, 7
_RAMPED = [0, 1, 2, _TURBINE]
_LEAST_STEAM, _MOST_STEAM = (240, 1.5), (520, 1.8)  # of a boiler: klb/h, and more for each MW
_MW_PER_KLBPH = 0.07
_LOW = np.array([45, 45, 45, 307.5, 307.5, 307.5, 25 / _MW_PER_KLBPH, 25])
_HIGH = np.array([170, 170, 170, 826, 826, 826, 1200, 84.0])
_REST = np.array([80, 80, 80, 450, 450, 450, 750, 50.0])
_FUEL, _IDLE_FUEL = np.array([0.27] * 3 + [0.06] * 3 + [0, 0]), 4.8
_SUPPLY = np.array([[1, 1, 1, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 1, -1, 0]])
_OWN_USE = np.array([14, 0])
_WORLD = [
    Field("power_demand_mw", "MW", "Less any wind."),
    Field("steam_demand_klbph", "klb/h", "For the process."),
]


class Cogeneration(Chasing, Plannable):
    class Settings(Section):
        ramping: Positive = pydantic.Field(2, description="The cost of moving a turbine by 1 MW.")
        shortfall: Positive = pydantic.Field(1000, description="For each MW or klb/h not met.")

    proof = "The bound is proved, for no skipped tick."

    def __init__(self, context: Context, settings: Settings) -> None:
        self.settings = settings
        action = ActionSpace(Field("setting", "", "Power and steam flows.", _PARTS), _LOW, _HIGH)
        state = [Field("output", "", "Where each machine stands.", _PARTS)]
        super().__init__(context, state, _WORLD, action, _REST)
        self.rows = _rows()

    def hitting(self, observation: Observation, points: Vector) -> Vector:
        short = np.maximum(self._needed(observation) - points @ _SUPPLY.T, 0).sum(axis=-1)
        return _IDLE_FUEL + points @ _FUEL + self.settings.shortfall * short  # type: ignore[no-any-return]

    def distance(self, points: Vector, other: Vector) -> Vector:
        return self.settings.ramping * np.abs(points - other)[..., _RAMPED].sum(axis=-1)  # type: ignore[no-any-return]

    def clip(self, observation: Observation, action: Action) -> Action:
        action = super().clip(observation, action)
        ends = (base + slope * action[_GAS] for base, slope in (_LEAST_STEAM, _MOST_STEAM))
        action[_BOILERS] = action[_BOILERS].clip(*ends)
        action[_TURBINE] = min(action[_TURBINE], max(_MW_PER_KLBPH * action[_FEED], _LOW[_TURBINE]))
        return action

    def terms(self) -> Terms:
        whole_range = float(self.distance(_HIGH, _LOW))
        return Terms(allowance=0.05, stake=whole_range, probation_memory_s=86400)

    def describe(self) -> Sequence[str]:
        return ["A stand-in for a cogeneration plant. Each machine keeps within its envelope."]

    def stage(self, observation: Observation) -> Stage:
        settings, inf = self.settings, math.inf
        return Stage(
            [*_FUEL, *[settings.shortfall] * 2, *[settings.ramping] * 4],
            [*_LOW, *[0] * 6],
            [*_HIGH, *[inf] * 6],
            [
                *[_LEAST_STEAM[0]] * 3,
                *[-_MOST_STEAM[0]] * 3,
                0,
                *self._needed(observation),
                *[0] * 8,
            ],
            [inf] * len(self.rows),
            _IDLE_FUEL,
        )

    def carried(self, observation: Observation) -> Vector:
        return np.append(self.state(observation), np.zeros(6))

    def _needed(self, observation: Observation) -> Vector:
        return np.asarray(observation.vector[self.state_size : -1] + _OWN_USE)


def _rows() -> Vector:
    """Columns: the action, the two shortfalls, and how far each of four turbines moved."""
    now, last = np.split(np.eye(28), 2)
    moves = now[_RAMPED] - last[_RAMPED]
    return np.vstack(
        [
            now[_BOILERS] - _LEAST_STEAM[1] * now[_GAS],
            _MOST_STEAM[1] * now[_GAS] - now[_BOILERS],
            _MW_PER_KLBPH * now[_FEED] - now[_TURBINE],
            _SUPPLY @ now[:8] + now[8:10],
            now[10:] - moves,
            now[10:] + moves,
        ]
    )
