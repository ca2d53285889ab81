"""A 48-hour plan in quarter hours beside parametrised cvxpy, and a simulated year of hours.

Both solve the same rolling problems, on the template's tariff and its made-up home.
"""

import statistics
import time

import cvxpy as cp
import numpy as np

from benchmarks.battery_cases import YEAR, load
from steadyhand.plugins.plants.battery.programme import Programme
from steadyhand.simulators.battery.world import SimulatorSettings, World

SLOTS, HOURS, PLANS = 192, 0.25, 200


def peer(settings):
    start, net, buy, sell = cp.Parameter(), *(cp.Parameter(SLOTS) for _ in range(3))
    charge, discharge, taken, fed = (cp.Variable(SLOTS, nonneg=True) for _ in range(4))
    into, out = settings.charge_efficiency * charge, discharge / settings.discharge_efficiency
    energy = cp.Variable(SLOTS + 1, bounds=[0, settings.capacity_kwh])
    problem = cp.Problem(
        cp.Minimize(
            HOURS * (buy @ taken - sell @ fed + settings.wear_per_kwh * cp.sum(into + out))
        ),
        [
            energy[0] == start,
            energy[1:] == energy[:-1] + HOURS * (into - out),
            taken - fed == net + charge - discharge,
            charge <= settings.max_charge_kw,
            discharge <= settings.max_discharge_kw,
        ],
    )

    def solve(energy_kwh, window):
        start.value, (net.value, buy.value, sell.value) = energy_kwh, window.T
        return problem.solve(solver=cp.HIGHS, warm_start=True)

    return solve


def cost_of(model, energies_kwh, window):
    changes_kwh = np.diff(energies_kwh)
    grid_kw = window[:, 0] + [model.power_for(change, HOURS) for change in changes_kwh]
    bill = HOURS * grid_kw @ np.where(grid_kw > 0, window[:, 1], window[:, 2])
    return bill + model.settings.wear_per_kwh * abs(changes_kwh).sum()


def timed(call, *arguments):
    began = time.perf_counter()
    return call(*arguments), time.perf_counter() - began


def plans():
    plant = load({"site.period": "15min", "plant.horizon": "48h"}, advisors=[]).plant
    ticks = World(plant, SimulatorSettings()).ticks(0, SLOTS + PLANS)
    plain, hedged = (Programme(plant.model, SLOTS, scenarios) for scenarios in (1, 3))
    theirs, hours, energy_kwh = peer(plant.settings), np.full(SLOTS, HOURS), 5.0
    rng, times, gaps = np.random.default_rng(0), [], []
    for slot in range(PLANS):
        window = ticks[slot : slot + SLOTS].copy()
        window[:, 0] += rng.normal(0, 0.05, SLOTS)  # each forecast differs from the last
        net_kw, prices = window[:, :1], (window[:, 1], window[:, 2])
        plan, ours_s = timed(plain.solve, slot, energy_kwh, hours, net_kw, prices)
        spread_kw = net_kw + np.array([-0.4, 0, 0.4])
        _, hedged_s = timed(hedged.solve, slot, energy_kwh, hours, spread_kw, prices)
        least, theirs_s = timed(theirs, energy_kwh, window)
        times.append((ours_s, hedged_s, theirs_s))
        gaps.append(cost_of(plant.model, [energy_kwh, *plan], window) - least)
        energy_kwh = plan[0]
    ours_ms, hedged_ms, theirs_ms = (1000 * statistics.median(t) for t in zip(*times, strict=True))
    print(
        f"Plan: {ours_ms:.2f} ms, cvxpy {theirs_ms:.2f} ms: {theirs_ms / ours_ms:.1f}x (target 8)"
    )
    print(f"  It costs at most {max(gaps):.1e} more than cvxpy's. Hedged: {hedged_ms:.2f} ms.")


if __name__ == "__main__":
    plans()
    _, year_s = timed(load({}).simulate, YEAR)
    print(f"A year of hours with all defaults: {year_s:.1f} s (target: under 30)")
