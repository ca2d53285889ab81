"""Adaptive online switching, after Rutten, Christianson, Mukherjee and Wierman (SIGMETRICS 2023).

The advice a is first filtered to p = argmin f(p) + ‖p − p_last‖ + ‖p − a‖, which never costs more
in all. The combiner leaves p for the controller when the round trip is paid for by a share δ of
what p has cost lately, and returns when the controller falls behind. Costs need not be convex.

    C ≤ (1 + δ + γ)·A

These steps are a reconstruction, and may differ from the paper's. Its bound against R needs a
controller that minimises each f, and has no constant that could be checked. The filter searches
only the lines from a to p_last and to the controller's point, which is enough for the bound above.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from steadyhand.plugins.combiners.chasing.sources import ADVICE, TRUSTED, Chaser
from steadyhand.runtime.contracts import Setup
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation, Vector

_SHARES = np.linspace(0, 1, 33)[:, None]


class AdaptiveSwitch(Chaser):
    kept = (*Chaser.kept, "_filtered", "_spent", "_behind")

    class Settings(Section):
        leave: Positive = Field(0.25, description="δ: the larger, the sooner it leaves the advice.")
        stay: Positive = Field(0.25, description="γ: the larger, the later it comes back.")

    def __init__(self, setup: Setup, settings: Settings) -> None:
        super().__init__(setup)
        self._settings = settings
        self._filtered: Vector | None = None
        self._spent = 0.0
        """S: what p has cost since the combiner last came back to it."""
        self._behind: float | None = None
        """R' − d* − (1 + δ)·P' while on the controller."""

    def pick(self, observation: Observation) -> Action:
        last = self.previous[ADVICE] if self._filtered is None else self._filtered
        self._filtered = point = self._filter(observation, last)
        cost = float(self.plant.hitting(observation, point)) + self.apart(point, last)
        own, span = float(self.costs[TRUSTED]), self.apart(point, self.points[TRUSTED])
        leave, stay = self._settings.leave, self._settings.stay
        if self._behind is not None:
            self._behind += own - (1 + leave) * cost
            if self._behind + span > stay * (self._spent + cost):
                self._spent, self._behind = 0.0, None
        if self._behind is None:
            detour = own + self.apart(last, self.previous[TRUSTED]) + span
            if self._spent + detour < (1 + leave) * (self._spent + cost):
                self._behind = -span
        self._spent += cost
        return point if self._behind is None else self.between(0)

    def describe(self) -> Sequence[str]:
        near = 1 + self._settings.leave + self._settings.stay
        return [
            f"adaptive-switch: total cost is at most {near:g} times the advisor's. No bound "
            "against the controller is promised."
        ]

    def _filter(self, observation: Observation, last: Vector) -> Vector:
        plant, advised = self.plant, self.points[ADVICE]
        lines = [advised + _SHARES * (end - advised) for end in (last, self.points[TRUSTED])]
        points = np.vstack(lines)
        scores = plant.hitting(observation, points)
        scores = scores + plant.distance(points, last) + plant.distance(points, advised)
        best = plant.project(observation, points[scores.argmin()])
        return advised if best.reason else best.action
