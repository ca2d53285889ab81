"""Learns what each time of day usually brings, and plans the coming hours on that."""

from datetime import datetime

import numpy as np
from pydantic import Field

from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.plannable import Course
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Action, Observation

_DAY_S = 86400
_FINEST_SLOT_S = 300


class Lookahead(Remembering):
    kept = ("_usual",)

    class Settings(Section):
        horizon: int = Field(24, ge=1, le=1000, strict=True, description="Ticks that it plans.")
        rate: Positive = Field(0.3, le=1, description="The weight of the latest day.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._course = Course(plant, settings.horizon)
        self._settings, self._context = settings, plant.context
        self._slot_s = max(plant.context.period_s, _FINEST_SLOT_S)
        self._world = slice(self._course.plant.state_size, plant.readings.size)
        slots = int(_DAY_S // self._slot_s) + 1
        self._usual = np.full((slots, self._world.stop - self._world.start), np.nan)

    def propose(self, observation: Observation) -> Action:
        now, usual = observation.vector[self._world], self._usual[self._slot(observation.time)]
        usual[:] = np.where(np.isnan(usual), now, usual + self._settings.rate * (now - usual))
        future = [self._foreseen(observation, ahead) for ahead in range(1, self._settings.horizon)]
        action: Action = self._course.best([observation, *future])[0][0]
        return action

    def _foreseen(self, now: Observation, ahead: int) -> Observation:
        """A time of day that it has never seen is taken to be like the present."""
        time, vector = now.time + ahead * self._context.period_s, now.vector.copy()
        if not np.isnan(usual := self._usual[self._slot(time)]).any():
            vector[self._world] = usual
        return Observation(now.layout, vector, now.tick + ahead, time)

    def _slot(self, time: float) -> int:
        local = datetime.fromtimestamp(time, self._context.timezone)
        return int((local.hour * 3600 + local.minute * 60 + local.second) // self._slot_s)
