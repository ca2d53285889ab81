"""The breath: a pause with both valves shut, inspiration at PIP, and expiration to PEEP.

A slow lung still holds pressure when the airway reads PEEP. After the pause the reading is the
lung's own pressure, which is what the guard must start from.
"""

import math

from steadyhand.plugins.plants.ventilator.settings import VentilatorSettings

_SCORED_SHARE = 0.87  # deluca scores 29 steps of 30 ms in a second's inspiration
_FALL_S = 0.5


class Waveform:
    """Lengths are in ticks."""

    def __init__(self, settings: VentilatorSettings, period_s: float) -> None:
        self.pip_cmh2o = settings.pip_cmh2o
        self.peep_cmh2o = settings.peep_cmh2o
        self.length = round(60 / settings.breaths_per_min / period_s)
        self.inspiration = round(settings.inspiration / period_s)
        self.scored = round(_SCORED_SHARE * self.inspiration)
        self.pause = math.floor(settings.valve.delay[1] / period_s + 1e-9) + 1
        self._fall = _FALL_S / period_s

    def place(self, tick: int) -> tuple[int, int]:
        """Return the breath, and the step in it. Step 0 is the first of inspiration."""
        breath, into = divmod(tick, self.length)
        return breath, into - self.pause

    def target_cmh2o(self, step: int) -> float:
        share = 0 if step < 0 else min(1, max(0, 1 - (step - self.inspiration) / self._fall))
        return self.peep_cmh2o + share * (self.pip_cmh2o - self.peep_cmh2o)
