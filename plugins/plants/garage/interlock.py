"""Keeps the limits while cars are on their way from one set of pilots to the next.

Each charger is *held* to count at the most that it may be drawing: the largest of its fallback,
its confirmed pilot, any pilot sent since, and its measured current. A lower pilot is confirmed
once it has been read back, and the car has either been measured to follow or had time to. Only
the room that this frees is given to others.
"""

import numpy as np

from steadyhand.plugins.plants.garage.estimator import Mask
from steadyhand.plugins.plants.garage.fields import Reports
from steadyhand.plugins.plants.garage.room import Grid, Room
from steadyhand.runtime.contracts import Interlock
from steadyhand.runtime.spaces import Action, Observation, Readings, Vector

_METER_ERROR_A = 1.0
_ROUNDING_A = 0.05
_USING_WITHIN_A = 2.0
_GRACE_S = 15.0  # before a charger is called disobedient; some take a write only every 5 s


class GarageInterlock(Interlock):
    def __init__(self, grid: Grid, fallback_a: Vector, alone_a: Vector, settle_s: float) -> None:
        self._grid = grid
        self._alone_a = alone_a
        self._settle_s = settle_s
        self._site_fallback_a = self._fallback_a = fallback_a
        self._order = np.arange(fallback_a.size)
        self._now_s = 0.0
        self._heard = np.zeros(fallback_a.size, dtype=bool)
        self._sent_a = np.zeros_like(fallback_a)
        self._sent_s = np.full_like(fallback_a, -np.inf)
        # Until a charger has been heard, whatever drove it before may have left it at anything.
        self._peak_a = self._held_a = grid.most_a.copy()
        self._raised_s = np.zeros_like(fallback_a)
        self._standing_a = np.full_like(fallback_a, np.nan)
        self._standing_s = np.zeros_like(fallback_a)
        self._drawn_a = np.zeros_like(fallback_a)
        self._using = np.zeros_like(self._heard)
        self._obeyed_s = np.zeros_like(fallback_a)

    def inspect(self, readings: Readings, elapsed_s: float) -> Readings:
        vector = readings.vector.copy()
        reports = Reports.of(vector, self._order.size)
        self._now_s = elapsed_s
        fresh = ~np.isnan(reports.plugged)
        asked_s = elapsed_s - np.nan_to_num(reports.age_s)
        drawn_a = np.fmax(np.fmax(reports.current_l1_a, reports.current_l2_a), reports.current_l3_a)
        self._meet(fresh, reports, drawn_a)
        self._confirm(fresh & (asked_s >= self._sent_s - 1e-6), reports.pilot_a, drawn_a, asked_s)

        told = fresh & np.isfinite(reports.fallback_a)
        told_a = np.fmax(self._site_fallback_a, reports.fallback_a)
        self._fallback_a = np.where(told, told_a, self._fallback_a)
        self._drawn_a = np.where(fresh, np.nan_to_num(drawn_a), self._drawn_a)
        overdrawn = self._drawn_a > np.maximum(self._peak_a, self._fallback_a) + _METER_ERROR_A
        # A slow charger takes a pilot long after it was sent, and only then does its car begin.
        settling = elapsed_s - np.maximum(self._sent_s, self._standing_s) < self._settle_s
        counted_a = np.maximum(self._peak_a, self._drawn_a * (overdrawn | settling))
        self._held_a = np.maximum(counted_a, self._fallback_a)

        ignores = self._standing_a > np.maximum(self._sent_a, self._fallback_a) + _ROUNDING_A
        self._obeyed_s[~ignores] = elapsed_s
        overdue = elapsed_s - self._obeyed_s > _GRACE_S
        # One that was never heard had, at most, what it could have with the others at fallback.
        stuck_a = np.where(self._heard, self._held_a, np.minimum(self._held_a, self._alone_a))
        reports.stuck_a[:] = stuck_a * (~fresh | overdrawn | overdue)
        return Observation(readings.layout, vector, readings.tick, readings.time)

    def release(self, observation: Observation, action: Action) -> Action:
        room = Room(self._grid, self._held_a, observation["headroom"])
        # A charger's own fallback is always counted, so sending that takes nothing from anyone.
        free_a = np.where(self._heard, self._sent_a, self._site_fallback_a)
        sent_a = room.serve(np.minimum(action, free_a), action, self._order)
        changed = (sent_a != self._sent_a) | np.isinf(self._sent_s)
        lowered = sent_a < self._sent_a
        self._using[lowered] = (self._drawn_a >= self._peak_a - _USING_WITHIN_A)[lowered]
        self._raised_s[sent_a > self._sent_a] = self._now_s
        self._sent_s[changed] = self._now_s
        self._standing_a[sent_a > self._sent_a] = np.nan
        self._sent_a = sent_a
        self._peak_a = np.maximum(self._peak_a, sent_a)
        self._held_a = np.maximum(self._held_a, sent_a)
        return sent_a

    def _meet(self, fresh: Mask, reports: Reports, drawn_a: Vector) -> None:
        """Take over from whatever a charger is found doing."""
        if self._heard.all():
            return
        new = fresh & ~self._heard
        found_a = np.where(np.isnan(reports.pilot_a), self._grid.most_a, reports.pilot_a)
        self._peak_a = np.where(new, np.fmax(np.fmax(found_a, drawn_a), self._sent_a), self._peak_a)
        self._sent_a = np.where(
            new & np.isinf(self._sent_s), self._grid.round_down(found_a.clip(0)), self._sent_a
        )
        self._raised_s[new] = self._now_s
        self._heard |= fresh
        fallen_back = ~self._heard & (self._now_s > reports.watchdog_s + self._settle_s)
        self._peak_a = np.where(fallen_back, self._site_fallback_a, self._peak_a)

    def _confirm(self, news: Mask, pilot_a: Vector, drawn_a: Vector, asked_s: Vector) -> None:
        """Use the readings that were asked for after the last change was sent."""
        standing_a = np.where(pilot_a > self._sent_a + _ROUNDING_A, pilot_a, self._sent_a)
        news = news & np.isfinite(pilot_a)
        moved = news & (standing_a != self._standing_a)
        self._standing_a[moved] = standing_a[moved]
        self._standing_s[moved] = self._now_s
        self._raised_s[news & (standing_a > self._peak_a)] = self._now_s
        waited = asked_s - self._standing_s >= self._settle_s - 1e-6
        # A low current proves nothing of a car that may yet act on an earlier, higher pilot, or
        # of one that was not using its pilot and may be about to.
        calm = self._using & (asked_s - self._raised_s >= self._settle_s)
        followed = calm & (drawn_a <= standing_a + _METER_ERROR_A)
        self._peak_a = np.where(news & (waited | followed), standing_a, self._peak_a)
        self._peak_a = np.where(news, np.maximum(self._peak_a, standing_a), self._peak_a)
