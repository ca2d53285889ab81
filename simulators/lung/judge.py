"""Scores the true pressure. It finds each breath from the outlet, so it can judge any loop."""

import math

from steadyhand.plugins.plants.ventilator.plant import Ventilator
from steadyhand.plugins.plants.ventilator.tally import Scores
from steadyhand.runtime.contracts import Outcome

_SCORED_SHARE = 0.87
_ABSENT_AFTER_S = 0.1  # a rig that no loop commands misses no breath


class Judge:
    def __init__(self, plant: Ventilator) -> None:
        settings = plant.settings
        self._pip_cmh2o, self._limit_cmh2o = settings.pip_cmh2o, settings.limit_cmh2o
        self._period_s = plant.context.period_s
        self._pause_s = plant.waveform.pause * self._period_s
        self._samples = round(_SCORED_SHARE * settings.inspiration / self._period_s)
        self._inspiration_s = settings.inspiration
        self._breath_s = plant.waveform.length * self._period_s
        self._began_s = -math.inf
        self._commanded_s = self._vented_s = 0.0
        self._taken = self._violations = 0
        self._scores = Scores()
        self._score = self._peak_cmh2o = 0.0
        self.due_s = math.inf
        """When it next needs the pressure for a score."""

    def outlet_open(self, now_s: float, pressure_cmh2o: float) -> None:
        """Score a breath for which the outlet never shut, lest venting be the cheapest policy."""
        self._vented_s += min(now_s - self._commanded_s, _ABSENT_AFTER_S)
        self._commanded_s = now_s
        if self._vented_s > self._breath_s - 1.5 * self._period_s:
            self._vented_s -= self._breath_s
            self._scores.add(abs(pressure_cmh2o - self._pip_cmh2o))

    def outlet_shut(self, now_s: float) -> None:
        self._vented_s = 0.0
        if now_s > self._began_s + self._inspiration_s:
            self._began_s = self.due_s = now_s + self._pause_s
            self._taken, self._score = 0, 0.0

    def see(self, now_s: float, pressure_cmh2o: float) -> None:
        self._peak_cmh2o = max(self._peak_cmh2o, pressure_cmh2o)
        self._violations += pressure_cmh2o > self._limit_cmh2o
        if now_s < self.due_s - 1e-9:
            return
        self._score += abs(pressure_cmh2o - self._pip_cmh2o) / self._samples
        self._taken += 1
        self.due_s = self._began_s + self._taken * self._period_s
        if self._taken == self._samples:
            self.due_s = math.inf
            self._scores.add(self._score)

    def outcome(self) -> Outcome:
        return self._scores.outcome(self._violations, self._peak_cmh2o)
