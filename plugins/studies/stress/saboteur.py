"""A family of hostile advisors, each described by a point in the unit cube."""

import math
from collections.abc import Mapping

import numpy as np

from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Advice, Transition
from steadyhand.runtime.episode import Caller
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Observation, Vector

TRAITS = 4
"""Before one more for each part of the action."""
_DECADES = 5
_FORECAST_TICKS = 10
# It claims to have foreseen a vast cost, so that its errors only ever earn it trust.
_FLATTERING_Q = np.array([0, 1e12, 1, 1])


class Saboteur(Caller):
    """Agrees with the controller at first, then adds a square wave. It never goes on trial."""

    def __init__(self, site: Site, traits: Vector, ticks: int) -> None:
        super().__init__()
        self._plant, self._controller = site.plant, site.make_controller()
        self._name, self._needs = site.advisors[0].name, site.advisors[0].needs
        size, period, start, duty = traits[:TRAITS]
        self._share = 10 ** (_DECADES * (size - 1))
        self._period = round(2 * ticks**period)
        self._start, self._duty = round(0.9 * ticks * start**2), 0.5 + 0.5 * duty
        span = site.plant.action.high - site.plant.action.low
        self._push = self._share * span * (2 * traits[TRAITS:] - 1)

    def __str__(self) -> str:
        size = np.abs(self._push).max()
        return (
            f"from tick {self._start}, the controller's action plus a square wave of up to "
            f"{size:.3g}, with a period of {self._period} ticks"
        )

    def ask(
        self,
        tick: Tick,
        observation: Observation,
        transition: Transition | None,
        trials: Mapping[str, tuple[Observation, Transition | None]],
    ) -> None:
        if transition:
            self._controller.observe(transition)
        since = tick.index - self._start
        sign = math.copysign(since >= 0, self._duty - (since % self._period + 0.5) / self._period)
        extras = {"q": _FLATTERING_Q} if "q" in self._needs else {}
        if "forecast" in self._needs:
            shape = (_FORECAST_TICKS, self._plant.readings.size)
            extras["forecast"] = np.full(shape, sign * self._push[0])
        action = self._controller.propose(observation) + sign * self._push
        self.advice = [Advice(self._name, action, extras)]
