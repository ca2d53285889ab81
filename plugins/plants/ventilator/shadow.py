"""One breath of the trusted controller, guard and all, on a fitted lung."""

from typing import TYPE_CHECKING

import numpy as np

from steadyhand.plugins.plants.ventilator.fit import Lung
from steadyhand.plugins.plants.ventilator.state import drive_of
from steadyhand.runtime.contracts import Policy, Transition
from steadyhand.runtime.spaces import Observation
from steadyhand.runtime.state import Stateful

if TYPE_CHECKING:
    from steadyhand.plugins.plants.ventilator.plant import Ventilator


class ShadowBreath(Stateful):
    kept = ("_controller", "_lung", "_last", "_action", "breathing")

    def __init__(self, plant: "Ventilator", controller: Policy) -> None:
        self._plant = plant
        self._controller = controller
        self._lung = np.zeros(3)
        self._last: Observation | None = None
        self._action = plant.safe(None)
        self.breathing = False

    def start(self, lung: Lung) -> None:
        self._lung, self._last, self._action = np.array(lung), None, self._plant.safe(None)
        self.breathing = True

    def step(self) -> float | None:
        """Run one tick. After the last that is scored, return the score."""
        plant, before = self._plant, self._last
        now = self._last = plant.estimate(before, self._readings(), self._action)
        if before:
            self._controller.observe(Transition(before, self._action, now))
        self._action = plant.project(now, self._controller.propose(now)).action
        self.breathing = bool(now["step"] + 1 < plant.waveform.scored)
        return None if self.breathing else float(now["error_cmh2o"])

    def _readings(self) -> Observation:
        """What the rig would report a period after the last tick."""
        period_s, tick, flow_lps, volume_l = self._plant.context.period_s, 0, 0.0, 0.0
        if self._last:
            tick = self._last.tick + 1
            flow_lps = self._plant.valve.likely_flow_lps(drive_of(self._last), period_s)
            volume_l = self._last["volume_ml"] / 1000 + flow_lps * period_s
        pressure = self._lung @ (1, flow_lps, volume_l)
        values = np.array([pressure, tick * period_s, (tick - 1) * period_s, *self._action])
        return Observation(self._plant.readings, values, tick, tick * period_s)
