"""A planar quadcopter that flies to a goal, over and over. It is a test bed, not a flight model.

    m·ẍ = −T·sin θ        m·ÿ = T·cos θ − m·g        I·θ̈ = ℓ·(right − left)

The state is measured from the goal, and each thrust from hover. The model takes one Euler step a
tick, and knows nothing of wind.
"""

import math
from collections.abc import Sequence

import numpy as np
import pydantic

from steadyhand.plugins.plants.linear.model import Model
from steadyhand.plugins.plants.linear.regulated import Episode, Regulated
from steadyhand.runtime.contracts import Context
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Vector

GRAVITY = 9.81
_STATES = ("x_m", "y_m", "tilt_rad", "x_mps", "y_mps", "tilt_radps")
_STATE_COST = np.diag([1, 1, 0.1, 0.1, 0.1, 0.01])
_INPUT_COST = 0.1 * np.eye(2)


class Quadcopter(Regulated):
    class Settings(Section):
        mass_kg: Positive = pydantic.Field(description="Its mass.")
        arm_m: Positive = pydantic.Field(description="From its centre to each rotor.")
        inertia_kgm2: Positive = pydantic.Field(description="About its centre.")
        max_thrust_n: Positive = pydantic.Field(description="Of each of the two rotors.")
        episode: Episode = pydantic.Field(description="One flight: x, y, tilt, and their rates.")

    def __init__(self, context: Context, settings: Settings) -> None:
        hover_n = settings.mass_kg * GRAVITY / 2
        problems = Problems()
        if settings.max_thrust_n <= hover_n:
            problems.add("max_thrust_n", f"it cannot hover. Give more than {hover_n:.3g}.")
        if len(settings.episode.start) != len(_STATES):
            problems.add("episode.start", f"give six numbers: {', '.join(_STATES)}.")
        problems.raise_any()
        thrust = Field("thrust_n", "N", "Beyond what hovering takes.", ("left", "right"))
        action = ActionSpace(
            thrust, np.full(2, -hover_n), np.full(2, settings.max_thrust_n - hover_n)
        )
        super().__init__(context, [Field("state", "", "From the goal.", _STATES)], [], action)
        self.settings, self.episode = settings, settings.episode
        self._spin = settings.arm_m / settings.inertia_kgm2
        at_rest = self.jacobians(0, np.zeros(6), np.zeros(2))
        self.models = (Model.solved(*at_rest, _STATE_COST, _INPUT_COST),)

    def step(self, tick: int, state: Vector, action: Action) -> Vector:
        across, up = self._acceleration(state, action)
        rates = [*state[3:], across, up - GRAVITY, self._spin * (action[1] - action[0])]
        return np.asarray(state + self.context.period_s * np.array(rates))

    def jacobians(self, tick: int, state: Vector, action: Action) -> tuple[Vector, Vector]:
        across, up = self._acceleration(state, action)
        a, b = np.eye(6, k=3), np.zeros((6, 2))
        a[3:5, 2] = -up, across
        b[3], b[4] = np.array([-math.sin(state[2]), math.cos(state[2])]) / self.settings.mass_kg
        b[5] = -self._spin, self._spin
        return np.eye(6) + self.context.period_s * a, self.context.period_s * b

    def describe(self) -> Sequence[str]:
        return [
            "A planar quadcopter, whose thrusts are limited. A crash cannot be undone, so it has "
            "no reserve: only hard limits are promised."
        ]

    def _acceleration(self, state: Vector, action: Action) -> tuple[float, float]:
        thrust = GRAVITY + (action[0] + action[1]) / self.settings.mass_kg
        return -thrust * math.sin(state[2]), thrust * math.cos(state[2])
