"""The least that a run could have cost, had every arrival, departure and need been known.

Pilots are continuous and cars ideal, so no policy that keeps to the plant's limits does better.
Between events nothing changes, so one variable for each car and interval is exact.

Two things keep a large garage small, and neither changes the optimum. The programme falls apart
wherever the garage is empty. And few limits bind, so each is stated only once a solution passes it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.plugins.plants.garage.room import Grid
from steadyhand.runtime.spaces import Vector
from steadyhand.simulators.garage.bill import Bill
from steadyhand.simulators.garage.visits import Visit

MOST_VARIABLES = 1_000_000  # in one piece; each takes about 800 bytes
MOST_WORK = 50_000_000_000  # in one piece: pivots times the limits' terms, some 15 s
_PIECE_VARIABLES = 150_000  # smaller pieces are joined
_FEW_TERMS = 2_500_000
_ADDED_A_ROUND = 3  # limits, in each interval
_TOLERANCE = 1e-7  # of a limit, as the solver's own

Indices = NDArray[np.intp]


class TooLargeError(Exception):
    """The optimum would take more memory or time than a yardstick is worth."""


def optimum(
    garage: Garage,
    bill: Bill,
    visits: Iterable[Visit],
    start_time: float,
    end_s: float,
    haste: float = 0,
) -> tuple[float, Vector]:
    """Return the cost and, with `haste`, the pilots by tick.

    Under a flat price most plans tie. A tiny `haste`, per kWh and hour, picks the earliest.
    """
    period_s = garage.context.period_s
    ticks_s = period_s * np.arange(math.ceil(end_s / period_s) if haste else 0)
    begun = takewhile(lambda visit: visit.arrival_s < end_s, visits)
    # Cars still plugged in at the end incur no penalty, so at a positive price they get nothing.
    cars = [visit for visit in begun if visit.departure_s <= end_s]
    if not cars:
        return 0.0, np.zeros((ticks_s.size, len(garage.chargers)))
    minutes_s = np.arange(0, end_s, max(60, garage.context.period_s))
    rates = np.array([bill.marginal(start_time + minute_s) for minute_s in minutes_s.tolist()])
    stays_s = np.array([(car.arrival_s, car.departure_s) for car in cars])
    edges_s = np.unique([*stays_s.ravel(), *minutes_s[1:][np.diff(rates, axis=0).any(axis=1)]])
    rates = rates[minutes_s.searchsorted(edges_s[:-1], side="right") - 1]
    spans = edges_s.searchsorted(stays_s)
    pieces = list(_pieces(spans))
    if max(np.diff(spans[piece]).sum() for piece in pieces) > MOST_VARIABLES:
        raise TooLargeError("the garage is too seldom empty for so many cars")
    cost, plan = 0.0, np.zeros((ticks_s.size, len(garage.chargers)))
    during = edges_s.searchsorted(ticks_s + period_s / 2) - 1
    for piece in pieces:
        first, last = spans[piece].min(), spans[piece].max()
        times = edges_s[first : last + 1], rates[first:last]
        least, pilots_a = _solve(garage, cars[piece], spans[piece] - first, *times, haste)
        inside = (first <= during) & (during < last)
        cost, plan[inside] = cost + least, pilots_a[during[inside] - first]
    return cost, plan


def _pieces(spans: Indices) -> Iterator[slice]:
    """Yield runs of cars that meet no other run's. `spans` are their intervals, by arrival."""
    cuts = 1 + np.flatnonzero(spans[1:, 0] >= np.maximum.accumulate(spans[:-1, 1]))
    before, first = np.append(0, np.diff(spans).cumsum()), 0
    for cut, following in pairwise([*cuts.tolist(), len(spans)]):
        if before[following] - before[first] > _PIECE_VARIABLES:
            yield slice(first, first := cut)
    yield slice(first, None)


def _solve(
    garage: Garage,
    cars: Sequence[Visit],
    spans: Indices,
    edges_s: Vector,
    rates: Vector,
    haste: float,
) -> tuple[float, Vector]:
    """Return the least cost of one piece, and its pilots by interval."""
    hours = np.diff(edges_s) / 3600
    interval = np.concatenate([np.arange(*span) for span in spans])
    car = np.repeat(np.arange(len(cars)), np.diff(spans).ravel())
    port = np.array([visit.port for visit in cars])[car]
    kwh_per_a = garage.estimator.kw_per_a[port] * hours[interval]
    penalty, needs_kwh = garage.settings.unmet_penalty_per_kwh, [c.need_kwh for c in cars]
    price, spare_kw, discount = rates.T
    # A further variable for each interval with spare solar: the kWh of it that cars take.
    sunny = np.flatnonzero(spare_kw * discount > 0)
    most = np.append(garage.action.high[port], (spare_kw * hours)[sunny])
    costs = np.append((price[interval] - penalty) * kwh_per_a, -discount[sunny])
    waited_h = (edges_s[interval] - edges_s[spans[car, 0]]) / 3600
    hurried = costs + np.append(haste * waited_h * kwh_per_a, 0 * sunny)

    needs = sparse.coo_array((kwh_per_a, (car, np.arange(car.size))))
    taken = sparse.csr_array((kwh_per_a, (interval, np.arange(car.size))), (hours.size, car.size))
    solar = [-taken[sunny], sparse.identity(sunny.size)]
    limits = _Limits(garage.grid, port, interval)
    # Plans tie, so a small one is solved whole, and owes nothing to the order of the rounds.
    whole = haste and limits.terms <= _FEW_TERMS
    stated = limits.in_use() if whole else sparse.csr_array((0, car.size))
    rows = sparse.bmat([[needs, None], [stated, None], solar], "csr")
    at_most = np.concatenate([needs_kwh, np.ones(stated.shape[0]), 0 * sunny])
    if whole:
        solution = _at_once(hurried, most, rows, at_most)
    else:
        solution = _in_rounds(hurried, most, rows, at_most, limits)
    pilots_a = np.zeros((hours.size, len(garage.chargers)))
    np.add.at(pilots_a, (interval, port), solution[: car.size])
    return float(costs @ solution + penalty * sum(needs_kwh)), pilots_a


class _Limits:
    """The grid's rows in each interval, over variables of a port and an interval. None repeats."""

    def __init__(self, grid: Grid, port: Indices, interval: Indices) -> None:
        self._wirings, wiring = sparse.csr_array(grid.wirings), grid.wiring_of[port]
        self.terms = int(np.count_nonzero(grid.wirings, axis=0)[wiring].sum())
        self._intervals = count = int(interval.max()) + 1
        self._summed = sparse.csr_array(
            (np.ones(port.size), (wiring * count + interval, np.arange(port.size))),
            (grid.wirings.shape[1] * count, port.size),
        )
        self._given = np.zeros((len(grid.wirings), count), dtype=bool)

    def in_use(self) -> sparse.csr_array:
        return self._rows(self._loads(np.ones(self._summed.shape[1])) > 0)

    def passed_by(self, solution: Vector) -> sparse.csr_array:
        """Return the worst few in each interval."""
        loads = np.where(self._given, 0, self._loads(solution[: self._summed.shape[1]]))
        least = np.sort(loads, axis=0)[-_ADDED_A_ROUND:][0]
        return self._rows(loads >= np.maximum(least, 1 + _TOLERANCE))

    def _loads(self, pilots_a: Vector) -> Vector:
        loads: Vector = self._wirings @ (self._summed @ pilots_a).reshape(-1, self._intervals)
        return loads

    def _rows(self, wanted: NDArray[np.bool_]) -> sparse.csr_array:
        self._given |= wanted
        row, interval = wanted.nonzero()
        terms = self._wirings[row].tocoo()
        at = terms.row, terms.col * self._intervals + interval[terms.row]
        return sparse.csr_array((terms.data, at), (row.size, self._summed.shape[0])) @ self._summed


def _at_once(costs: Vector, most: Vector, rows: sparse.csr_array, at_most: Vector) -> Vector:
    result = linprog(costs, rows, at_most, bounds=np.stack([0 * most, most], axis=1))
    if not result.success:
        raise RuntimeError(f"no hindsight optimum was found: {result.message}")
    return np.array(result.x)


def _in_rounds(
    costs: Vector, most: Vector, rows: sparse.csr_array, at_most: Vector, limits: _Limits
) -> Vector:
    """Add the limits that each solution passes, and start the next from it."""
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    for option, value in (("output_flag", False), ("presolve", "off"), ("threads", 1)):
        highs.setOptionValue(option, value)
    highs.addVars(costs.size, 0 * most, most)
    highs.changeColsCost(costs.size, np.arange(costs.size, dtype=np.int32), costs)
    own_terms, work = rows.nnz, MOST_WORK
    while True:
        terms = rows.nnz, rows.indptr[:-1], rows.indices, rows.data
        highs.addRows(at_most.size, np.full(at_most.size, -np.inf), at_most, *terms)
        work_a_pivot = 1 + highs.getNumNz() - own_terms
        highs.setOptionValue("simplex_iteration_limit", min(work // work_a_pivot, 2**31 - 1))
        highs.run()
        work = max(0, work - work_a_pivot * highs.getInfo().simplex_iteration_count)
        if (status := highs.getModelStatus()) == highspy.HighsModelStatus.kIterationLimit:
            raise TooLargeError("too many cars compete for the same limits")
        if status != highspy.HighsModelStatus.kOptimal:
            cause = highs.modelStatusToString(status)
            raise RuntimeError(f"no hindsight optimum was found: {cause}")
        solution = np.array(highs.getSolution().col_value)
        rows = limits.passed_by(solution)
        if not (at_most := np.ones(rows.shape[0])).size:
            return solution
