"""The least expected cost over the coming slots, on one warm HiGHS model.

A slot's cost is piecewise linear in its change of stored energy u, with a bend at rest and one
wherever a scenario's grid power is zero. So u is its least value plus a run of segments, and
x_t = x_(t−1) + u_t. With one u for each slot, no plan charges and discharges at once.

At a negative price the true cost is not convex, since wasting energy would pay. Each slope is
therefore held to at most the next, which makes discharging look no better than it is.

Slots keep their place in a ring, so that the last solution stays a good start. One more place
holds the energy that is stored now, and its free u cuts the ring.
"""

import numpy as np

from steadyhand.plugins.plants.battery.model import Model
from steadyhand.plugins.solvers.warm import WarmProgramme
from steadyhand.runtime.spaces import Vector

_DISCOUNT_PER_H = 1e-4  # so that, of plans that tie, the one that gains soonest wins


class Programme:
    def __init__(self, model: Model, slots: int, scenarios: int) -> None:
        self._model = model
        self._shape = places, width = slots + 1, scenarios + 3
        """For each place: its segments, then the energy after it."""
        columns = np.arange(places * width).reshape(places, width)
        coefficients = [*[-1] * (width - 1), 1, -1]
        rows = (([*columns[at], columns[at - 1, -1]], coefficients) for at in range(places))
        self._programme = WarmProgramme(columns.size, rows)

    def solve(
        self,
        slot: int,
        energy_kwh: float,
        hours: Vector,
        net_kw: Vector,
        prices: tuple[Vector, Vector],
    ) -> Vector:
        """Return the stored energy after each slot.

        Args:
            slot: The number of the first slot, which grows by one as time moves on.
            energy_kwh: What is stored now.
            hours: The length of each slot.
            net_kw: Load less solar, by slot and equally likely scenario.
            prices: For import and export, by slot.
        """
        model, (places, width) = self._model, self._shape
        slopes, bends_kw = self._segments(net_kw, *prices)
        ring = (slot + np.arange(places)) % places
        ahead, now = ring[:-1], ring[-1]
        costs, low, high = np.zeros((3, places, width))
        costs[ahead, :-1] = slopes * (1 - _DISCOUNT_PER_H * hours.cumsum())[:, None]
        high[ahead, :-1] = (bends_kw[:, 1:] - bends_kw[:, :-1]) * hours[:, None]
        # A charge outside its limits may stay there, so that a plan always exists.
        low[:, -1], high[:, -1] = min(model.low_kwh, energy_kwh), max(model.high_kwh, energy_kwh)
        low[now, -1] = high[now, -1] = energy_kwh
        low[now, 0], high[now, 0] = -model.settings.capacity_kwh, model.settings.capacity_kwh
        least_kwh = np.zeros(places)
        least_kwh[ahead] = bends_kw[:, 0] * hours
        bounds = (low.ravel(), high.ravel())
        values = self._programme.minimise(costs.ravel(), bounds, (least_kwh, least_kwh))
        return np.array(values[width - 1 :: width])[ahead]

    def _segments(self, net_kw: Vector, imports: Vector, exports: Vector) -> tuple[Vector, Vector]:
        """Return each segment's cost per stored kWh, and the stored power at their ends."""
        settings = self._model.settings
        into, out_of = settings.charge_efficiency, settings.discharge_efficiency
        likely_kw = net_kw[:, net_kw.shape[1] // 2, None]
        least_kw = (-settings.export_limit_kw - likely_kw).clip(-settings.max_discharge_kw, 0)
        most_kw = (settings.import_limit_kw - likely_kw).clip(0, settings.max_charge_kw)
        balanced_kw = np.minimum(np.maximum(-net_kw, least_kw), most_kw)
        bends_kw = np.concatenate([least_kw, balanced_kw, 0 * most_kw, most_kw], axis=1)
        bends_kw.sort(axis=1)

        middle_kw = (bends_kw[:, 1:] + bends_kw[:, :-1]) / 2
        importing = sum(middle_kw > -scenario[:, None] for scenario in net_kw.T) / net_kw.shape[1]
        price = exports[:, None] + (imports - exports)[:, None] * importing
        wear = settings.wear_per_kwh
        slopes = np.where(middle_kw > 0, price / into + wear, price * out_of - wear)
        slopes[bends_kw[:, 1:] == bends_kw[:, :-1]] = np.inf
        slopes = np.minimum.accumulate(slopes[:, ::-1], axis=1)[:, ::-1]
        slopes[np.isinf(slopes)] = 0
        return slopes, np.where(bends_kw > 0, bends_kw * into, bends_kw / out_of)
