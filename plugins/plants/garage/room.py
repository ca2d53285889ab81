"""Fits pilots under the limits. Every controller, the planner and the projection use this."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import wraps

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.plants.garage.limits import Limit
from steadyhand.runtime.spaces import Action, Vector

Order = NDArray[np.intp]

_SLACK = 1e-9  # as a share of a limit: rounding only
_NEARLY_A = 1e-6
_REMEMBERED = 256


class Grid:
    """The pilots that each charger can give, and the limits that they share."""

    def __init__(self, pilots_a: Sequence[list[float]], limits: Sequence[Limit]) -> None:
        self.pilots_a = pilots_a
        self.least_a = np.array([pilots[1] for pilots in pilots_a])
        self.most_a = np.array([pilots[-1] for pilots in pilots_a])
        self._ladder = np.array(sorted({pilot for pilots in pilots_a for pilot in pilots}))
        own, ladder = list(map(np.array, pilots_a)), self._ladder
        self._down = np.column_stack([p[p.searchsorted(ladder, "right") - 1] for p in own])
        self._up = np.column_stack([p[p[:-1].searchsorted(ladder)] for p in own])
        self._columns = np.arange(len(pilots_a))
        self.levels = np.maximum(self._down[1:], self.least_a)
        """Rounds of sharing: each charger's least pilot, then its best one up to each level."""

        self.answers: dict[tuple[object, ...], Action] = {}
        rows, self.row_limits = [], []
        for limit in limits:
            for chord in limit.rows():
                if chord @ self.most_a[limit.chargers] > 1 + _SLACK or limit.metered.any():
                    rows.append(np.zeros(len(pilots_a)))
                    rows[-1][limit.chargers] = chord
                    self.row_limits.append(limit)
        if not rows:  # nothing can bind, and one empty row spares every user that case
            rows, self.row_limits = [np.zeros(len(pilots_a))], [limits[0]]
        self.shares = np.array(rows)
        """By row and charger: the share of the row's limit that one ampere takes."""
        wirings, wiring_of = np.unique(self.shares, axis=1, return_inverse=True)
        self.wirings: Vector = np.ascontiguousarray(wirings)
        """The distinct columns of `shares`: chargers wired alike can be summed first."""
        self.wiring_of: Order = wiring_of.ravel()

    def round_down(self, current_a: Vector) -> Action:
        """Return each charger's highest pilot at or under a current that is not negative."""
        rungs = self._ladder.searchsorted(current_a + _NEARLY_A) - 1
        pilots: Action = self._down[rungs, self._columns]
        return pilots

    def round_up(self, current_a: Vector) -> Action:
        """Return each charger's lowest pilot at or over a current, or else its highest."""
        rungs = self._ladder[:-1].searchsorted(current_a - _NEARLY_A)
        pilots: Action = self._up[rungs, self._columns]
        return pilots


Filling = Callable[["Room", Action, Action, Order], Action]


def _remembered(fill: Filling) -> Filling:
    """Between events, the controller and each shadow ask the same question on every tick."""

    @wraps(fill)
    def recall(room: "Room", base: Action, wanted: Action, order: Order) -> Action:
        answers = room._grid.answers
        question = (
            fill,
            *map(np.ndarray.tobytes, (room._reserved_a, room._headroom, base, wanted, order)),
        )
        if (pilots := answers.get(question)) is None:
            if len(answers) >= _REMEMBERED:
                answers.clear()
            pilots = answers[question] = fill(room, base, wanted, order)
        return pilots.copy()

    return recall


class Room:
    """The limits at one moment. A charger counts at the larger of its pilot and `reserved_a`."""

    __slots__ = ("_grid", "_headroom", "_reserved_a")

    def __init__(self, grid: Grid, reserved_a: Vector, headroom: Vector) -> None:
        self._grid = grid
        self._reserved_a = reserved_a
        self._headroom = np.fmax(headroom, -1e6) + _SLACK  # NaN leaves no room

    def slack(self, pilots: Action) -> Vector:
        """Return the share of each row's limit that is still free."""
        summed_a = np.bincount(self._grid.wiring_of, np.maximum(pilots, self._reserved_a))
        free: Vector = self._headroom - self._grid.wirings.dot(summed_a)
        return free

    def fits(self, pilots: Action) -> bool:
        return not np.count_nonzero(self.slack(pilots) < 0)

    @_remembered
    def serve(self, base: Action, wanted: Action, order: Order) -> Action:
        """Raise each charger in turn from `base`, as far towards `wanted` as still fits."""
        grid, pilots = self._grid, np.maximum(base, wanted)
        # Only the limits that cannot take everyone, and the chargers on those, need turns.
        tight = (self.slack(pilots) < 0).nonzero()[0]
        wirings = grid.wirings[tight]
        terms = [[term for term in enumerate(wiring) if term[1]] for wiring in wirings.T.tolist()]
        turns = order[((wanted > base) & (wirings.sum(axis=0) > 0)[grid.wiring_of])[order]]
        slack = self.slack(base)[tight].tolist()
        by_turn = (
            turns,
            grid.wiring_of[turns],
            base[turns],
            wanted[turns],
            self._reserved_a[turns],
        )
        for charger, wiring, base_a, wanted_a, reserved_a in zip(
            *map(np.ndarray.tolist, by_turn), strict=True
        ):
            pilot_a, counted_a = wanted_a, max(base_a, reserved_a)
            for row, share in terms[wiring]:
                if (pilot_a - counted_a) * share > slack[row]:
                    pilot_a = counted_a + slack[row] / share
            if pilot_a < wanted_a:
                steps = grid.pilots_a[charger]
                pilots[charger] = pilot_a = max(
                    base_a, steps[max(0, bisect_right(steps, pilot_a) - 1)]
                )
            if pilot_a > counted_a:
                for row, share in terms[wiring]:
                    slack[row] -= (pilot_a - counted_a) * share
        return pilots

    @_remembered
    def share(self, base: Action, wanted: Action, order: Order) -> Action:
        """Raise all chargers from `base` towards `wanted` together, a step a round, in `order`."""
        pilots, levels = base, self._grid.levels
        wanted = np.maximum(base, wanted)
        while not self.fits(wanted) and len(levels):
            rounds = np.maximum(np.minimum(levels, wanted), pilots)
            # Whole rounds that fit are taken at once; the first that does not goes by turns.
            first = 0
            if self.fits(rounds[0]):
                last = len(rounds) - 1
                first = bisect_left(
                    rounds, True, min(1, last), last, key=lambda r: not self.fits(r)
                )
            pilots = self.serve(rounds[first - 1] if first else pilots, rounds[first], order)
            wanted = np.where(pilots < rounds[first], pilots, wanted)
            levels = levels[first + 1 :]
        return wanted
