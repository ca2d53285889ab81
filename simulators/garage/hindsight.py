"""The least that a run could have cost, had every arrival, departure and need been known.

Pilots are continuous and cars ideal, so no policy that keeps to the plant's limits does better.
Between events nothing changes, so one variable for each car and interval is exact.
"""

import math
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.runtime.spaces import Vector
from steadyhand.simulators.garage.bill import Bill
from steadyhand.simulators.garage.visits import Visit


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
    hours = np.diff(edges_s) / 3600

    spans = [np.arange(first, last) for first, last in edges_s.searchsorted(stays_s)]
    interval = np.concatenate(spans)
    car = np.repeat(np.arange(len(cars)), [len(span) for span in spans])
    port = np.array([visit.port for visit in cars])[car]
    kwh_per_a = garage.estimator.kw_per_a[port] * hours[interval]
    needs = sparse.coo_array((kwh_per_a, (car, np.arange(car.size))))
    terms = sparse.csc_array(garage.grid.shares)[:, port].tocoo()
    used, row = np.unique(terms.row * hours.size + interval[terms.col], return_inverse=True)
    limits = sparse.coo_array((terms.data, (row, terms.col)), shape=(used.size, car.size))

    penalty, needs_kwh = garage.settings.unmet_penalty_per_kwh, [c.need_kwh for c in cars]
    price, spare_kw, discount = rates[minutes_s.searchsorted(edges_s[:-1], side="right") - 1].T
    # A further variable for each interval with spare solar: the kWh of it that cars take.
    sunny = np.flatnonzero(spare_kw * discount > 0)
    taken = sparse.coo_array((kwh_per_a, (interval, np.arange(car.size))), (hours.size, car.size))
    solar = [-taken.tocsr()[sunny], sparse.identity(sunny.size)]
    most = np.append(garage.action.high[port], (spare_kw * hours)[sunny])
    costs = np.append((price[interval] - penalty) * kwh_per_a, -discount[sunny])
    waited_h = (edges_s[interval] - stays_s[car, 0]) / 3600
    result = linprog(
        costs + np.append(haste * waited_h * kwh_per_a, 0 * sunny),
        A_ub=sparse.bmat([[needs, None], [limits, None], solar]),
        b_ub=np.concatenate([needs_kwh, np.ones(used.size), np.zeros(sunny.size)]),
        bounds=np.stack([0 * most, most], axis=1),
    )
    if not result.success:
        raise RuntimeError(f"no hindsight optimum was found: {result.message}")
    pilots_a = np.zeros((edges_s.size + 1, len(garage.chargers)))  # with a row before and after
    np.add.at(pilots_a, (interval + 1, port), result.x[: car.size])
    plan = pilots_a[edges_s.searchsorted(ticks_s + period_s / 2)]
    return float(costs @ result.x + penalty * sum(needs_kwh)), plan
