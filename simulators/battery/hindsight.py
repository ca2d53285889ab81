"""The least that a run could have cost, had all its prices, load and solar been known."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from steadyhand.plugins.plants.battery.settings import BatterySettings
from steadyhand.runtime.spaces import Vector
from steadyhand.simulators.battery.pack import Pack


def least_cost(limits: BatterySettings, pack: Pack, ticks: Vector, hours: float) -> float | None:
    found = optimum(limits, pack, ticks, hours)
    return found[0] if found else None


def optimum(
    limits: BatterySettings, pack: Pack, ticks: Vector, hours: float
) -> tuple[float, Vector] | None:
    """Return the cost, and the power by tick.

    It is a lower bound: the pack has its true losses, but no taper, and may waste energy.
    There is none where export pays more than import costs, since the bill is then not convex.
    """
    net_kw, imports, exports = ticks.T
    if (exports > imports).any():
        return None
    count = len(ticks)
    one, none = sparse.identity(count), None
    # Charging, discharging, import and export in kW, then the stored energy.
    matrix = sparse.bmat(
        [
            [one, -one, -one, one, none],
            [
                -pack.into * one,
                one / pack.out_of,
                none,
                none,
                (one - sparse.eye(count, k=-1)) / hours,
            ],
        ]
    )
    drain_kw = np.full(count, -pack.standby_kw, dtype=float)
    drain_kw[0] += pack.energy_kwh / hours
    wear = np.full(count, limits.wear_per_kwh)
    costs = [wear * pack.into, wear / pack.out_of, imports, -exports, 0 * wear]
    low, high = np.zeros((2, 5, count))
    low[4] = min(limits.min_charge * pack.capacity_kwh, pack.energy_kwh)
    high[0], high[1] = limits.max_charge_kw, limits.max_discharge_kw
    high[2] = np.maximum(limits.import_limit_kw, net_kw)
    high[3] = np.maximum(limits.export_limit_kw, -net_kw)
    high[4] = max(limits.max_charge * pack.capacity_kwh, pack.energy_kwh)
    result = linprog(
        hours * np.concatenate(costs),
        A_eq=matrix,
        b_eq=np.append(-net_kw, drain_kw),
        bounds=np.stack([low.ravel(), high.ravel()], axis=1),
    )
    if not result.success:
        return None
    charge_kw, discharge_kw = result.x.reshape(5, count, 1)[:2]
    return float(result.fun), charge_kw - discharge_kw
