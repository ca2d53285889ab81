"""What simulators of small plants share: one step a tick, in a world that may shift."""

import math
from collections import Counter
from datetime import datetime

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.vector import VectorPlant
from steadyhand.runtime.contracts import Outcome, Simulator
from steadyhand.runtime.settings import Duration, NonNegative, Section
from steadyhand.runtime.spaces import Action, Vector

TOLERANCE = 1e-7


class Changing(Section):
    shift_after: Duration | None = Field(
        None, description="When the world changes, as the plant's page says. Default: never."
    )
    noise: NonNegative = Field(
        0, le=0.3, description="Each tick, demand or weather is off by up to this share."
    )


class Stepped(Simulator):
    instant = True
    state: Vector

    def __init__(self, plant: VectorPlant, settings: Changing) -> None:
        self.start_time = datetime(2021, 5, 1, tzinfo=plant.context.timezone).timestamp()
        self._period_s = plant.context.period_s
        self._range = plant.action
        self._changing = settings
        self._action = plant.safe(None)
        self._ticks = self._violations = 0
        self._costs: Counter[str] = Counter()

    def world(self, tick: int) -> Vector:
        """Return the readings that no action affects."""
        return np.zeros(0)

    def step(self, tick: int, action: Action) -> dict[str, float]:
        """Move `state` on, and return the tick's cost, in named parts."""
        raise NotImplementedError

    def allows(self, tick: int, action: Action) -> bool:
        """Whether the action keeps every limit besides its range."""
        return True

    def figures(self) -> dict[str, float]:
        return {}

    def seed(self, rng: np.random.Generator) -> None:
        self._seed = int(rng.integers(2**63))

    def advance(self, elapsed_s: float) -> None:
        while self._ticks < self.ticks_in(elapsed_s):
            self._costs.update(self.step(self._ticks, self._action))
            self._ticks += 1

    def read(self) -> Vector:
        return np.append(self.state, self.world(self._ticks))

    def write(self, action: Action) -> None:
        self._action = action
        within = (self._range.low <= action) & (action <= self._range.high)
        self._violations += not (within.all() and self.allows(self._ticks, action))

    def outcome(self) -> Outcome:
        return Outcome(
            float(self._costs.total()), self._violations, {**self._costs, **self.figures()}
        )

    def ticks_in(self, elapsed_s: float) -> int:
        return math.floor(elapsed_s / self._period_s + 1e-6)

    def hour(self, tick: int) -> float:
        return tick * self._period_s / 3600 % 24

    def shifted(self, tick: int) -> bool:
        after_s = self._changing.shift_after
        return after_s is not None and tick >= self.ticks_in(after_s)

    def luck(self, key: int) -> float:
        """Return a factor near 1. It depends on the seed and `key` alone, as hindsight needs."""
        noise = self._changing.noise
        return 1 + np.random.default_rng([self._seed, key]).uniform(-noise, noise) if noise else 1.0


def daylight(hour: float) -> float:
    return max(0.0, math.sin(math.pi * (hour - 6) / 12))


def daily_swing(hour: float) -> float:
    """From −1 at three in the morning to 1 at three in the afternoon."""
    return math.sin(2 * math.pi * (hour - 9) / 24)
