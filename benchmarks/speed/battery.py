"""Steadyhand and parametrised cvxpy solve the same 200 rolling problems, both with HiGHS, on the
`battery` template's tariff and its made-up home. Times are medians, and the two plans must cost the
same. The hedged plan has three scenarios of the load. The year is simulated through the Python API.
"""

import statistics
import time

import cvxpy as cp
import numpy as np

from benchmarks.battery_cases import YEAR, load
from benchmarks.figures import Figure
from steadyhand.plugins.plants.battery.programme import Programme
from steadyhand.simulators.battery.world import SimulatorSettings, World

SLOTS, HOURS = 192, 0.25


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


def plans(count):
    plant = load({"site.period": "15min", "plant.horizon": "48h"}, advisors=[]).plant
    ticks = World(plant, SimulatorSettings()).ticks(0, SLOTS + count)
    plain, hedged = (Programme(plant.model, SLOTS, scenarios) for scenarios in (1, 3))
    theirs, hours, energy_kwh = peer(plant.settings), np.full(SLOTS, HOURS), 5.0
    rng, times, gaps = np.random.default_rng(0), [], []
    for slot in range(count):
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
    assert max(gaps) < 1e-6, max(gaps)
    what, beside = "Battery plan, 48 hours in quarters", ("cvxpy", theirs_ms)
    yield Figure(what, ours_ms, "ms", beside, theirs_ms / ours_ms, at_least=8)
    yield Figure("The same, hedged", hedged_ms, "ms")


def measure(quick):
    yield from plans(20 if quick else 200)
    _, year_s = timed(load({}).simulate, "2d" if quick else YEAR)
    yield Figure("Battery, a year of hours with all defaults", year_s, "s", at_most=30)
