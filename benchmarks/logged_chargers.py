"""Chargers with hungry, instant cars, which log each command. They outlive the loop that way."""

import time
from pathlib import Path

import numpy as np
from pydantic import BaseModel

KW_PER_A = 3 * 0.230


class LoggedChargers:
    """A pilot holds until the next tick, and for one period if none comes."""

    class Settings(BaseModel):
        log: Path

    def __init__(self, plant, devices):
        self._plant, self._path = plant, next(iter(devices.values())).log
        self._pilots = np.zeros(len(devices))
        self._tick = None

    def start(self):
        self._log = self._path.open("ab", buffering=0)
        self._energy_kwh = np.zeros_like(self._pilots)
        if rows := read_log(self._path):
            self._pilots, self._energy_kwh = np.array(rows[-1][3:]).reshape(2, -1)
            self._charge(1)
            self._pilots = np.zeros_like(self._pilots)
        self._life = rows[-1][0] + 1 if rows else 0

    def read(self, tick):
        self._charge(0 if self._tick is None else tick.index - self._tick)
        self._tick = tick.index
        layout = self._plant.readings
        vector = layout.missing()
        values = {"plugged": 1, "session": 1, "age_s": 0, "energy_kwh": self._energy_kwh}
        drawn = ("pilot_a", "current_l1_a", "current_l2_a", "current_l3_a")
        for name, value in (values | dict.fromkeys(drawn, self._pilots)).items():
            vector[layout.where[name]] = value
        return vector

    def write(self, action):
        self._pilots = action
        row = (self._life, self._tick, time.time(), *action, *self._energy_kwh)
        self._log.write(" ".join(map(str, row)).encode() + b"\n")

    def close(self, safe):
        self._log.close()

    def _charge(self, ticks):
        hours = ticks * self._plant.context.period_s / 3600
        self._energy_kwh = self._energy_kwh + KW_PER_A * self._pilots * hours


def read_log(path):
    """Return rows of: which start, tick, time, then each pilot and each energy count."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [[float(cell) for cell in line.split()] for line in lines]
