"""Keeps a feeder's limits while its batteries move from one set of powers to the next.

Each battery counts, each way, at the largest of its measured power and of every command that may
still act. Lowering is sent at once, and raising only as far as the feeder then has room.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from steadyhand.runtime.contracts import Interlock
from steadyhand.runtime.spaces import Action, Observation, Readings, Vector

_WAYS = np.array([[1.0], [-1.0]])


class FeederInterlock(Interlock):
    """Its arrays have a row for charging and one for discharging."""

    def __init__(
        self,
        measure: Callable[[Readings], Vector],
        rated_kw: Vector,
        room_kw: Vector,
        settling_s: float,
    ) -> None:
        self._measure = measure
        self._rated_kw = rated_kw[:, None]
        self._room_kw = room_kw
        self._settling_s = settling_s
        self._now_s = 0.0
        self._sent: deque[tuple[float, Vector]] = deque()
        """Each command that may still act, after the time when it was sent."""

    def inspect(self, readings: Readings, elapsed_s: float) -> Readings:
        power_kw = self._measure(readings)
        self._measured_kw = np.where(np.isnan(power_kw), self._rated_kw, _split(power_kw))
        self._now_s = elapsed_s
        while len(self._sent) > 1 and self._sent[1][0] + self._settling_s <= elapsed_s:
            self._sent.popleft()
        return readings

    def release(self, observation: Observation, action: Action) -> Action:
        counted_kw = np.maximum.reduce([self._measured_kw, *(sent for _, sent in self._sent)])
        rises_kw = np.maximum(_split(action) - counted_kw, 0)
        free_kw = np.maximum(self._room_kw - counted_kw.sum(axis=1), 0)
        wanted_kw = rises_kw.sum(axis=1)
        shares = np.divide(free_kw, wanted_kw, where=wanted_kw > free_kw, out=np.ones(2))
        released: Action = action - (_WAYS * (1 - shares[:, None]) * rises_kw).sum(axis=0)
        self._sent.append((self._now_s, _split(released)))
        return released


def _split(power_kw: Vector) -> Vector:
    return np.asarray(np.maximum(_WAYS * power_kw, 0))
