"""Caltech's garage, with 54 chargers and ideal cars, on real charging records. A week under
`fair-share` is set beside ACN-Sim under round robin, with the same cars and transformer. The plan
is for 54 cars over 12 hours, in 14 blocks on a warm model, beside the usual 144 steps built afresh
in cvxpy. Times are medians. The four weeks go through `steadyhand sim`.
"""

import statistics
import subprocess
import warnings
from datetime import datetime

import numpy as np

import steadyhand
from benchmarks.figures import Figure, timed
from benchmarks.garage_cases import CASES
from benchmarks.processes import COMMAND
from steadyhand.plugins.advisors.garage_planner.planner import GaragePlanner
from steadyhand.runtime.spaces import Observation

CASE = CASES["C30"]
START, DAYS, STEPS = datetime(2019, 8, 5), 7, 7 * 288


def steps_per_s(site):
    """As for the peer, building the simulation is not timed."""
    site.plant.grid.answers.clear()
    with site.open() as session:
        return STEPS / timed(session.run, DAYS * 86400)


def acn_sim_steps_per_s(site):
    """Round robin on the same cars and transformer, with acnportal's own network and pilots."""
    from acnportal import acnsim, algorithms

    network = acnsim.sites.caltech_acn(basic_evse=False, transformer_cap=CASE.kw)
    simulator, events = site.make_simulator(), []
    for visit in simulator.timetable.visits(np.random.default_rng(0), [6.656] * 54):
        came, left = int(visit.arrival_s // 300), int(visit.departure_s // 300)
        if left <= STEPS:
            battery = acnsim.Battery(visit.need_kwh, 0, 6.656)
            car = acnsim.EV(
                came, left, visit.need_kwh, visit.charge.charger, str(len(events)), battery
            )
            events.append(acnsim.PluginEvent(came, car))
    policy = algorithms.RoundRobin(algorithms.first_come_first_served)
    peer = acnsim.Simulator(network, policy, acnsim.EventQueue(events), START, 5, verbose=False)
    with warnings.catch_warnings(action="ignore"):
        return (lambda seconds: peer.iteration / seconds)(timed(peer.run))


def full_garage(site, count):
    """Yield observations five minutes apart, with a car at each charger, and one new each time."""
    plant, rng, seen = site.plant, np.random.default_rng(0), None
    vector, where = plant.readings.missing(), plant.readings.where
    vector[where["plugged"]], vector[where["session"]] = 1, 0
    pilots, ports = plant.safe(None), len(plant.chargers)
    for tick in range(count):
        now = START.replace(hour=8, tzinfo=plant.context.timezone).timestamp() + 300 * tick
        for port in [tick % ports] if tick else range(ports):
            vector[where["session"]][port] += 1
            vector[where["departure_time"]][port] = now + 3600 * rng.uniform(2, 12)
            vector[where["requested_kwh"]][port] = rng.uniform(4, 40)
        seen = plant.estimate(seen, Observation(plant.readings, vector.copy(), tick, now), pilots)
        pilots = yield seen


def cvxpy_plan(plant, seen):
    """The usual formulation: a rate for each car and five-minute step, built and solved afresh."""
    import cvxpy as cp

    ahead_h = np.arange(144) / 12
    prices = np.array([plant.price_at(seen.time + 3600 * hours) for hours in ahead_h])
    present = ahead_h < (seen["stay_h"] - seen["parked_h"])[:, None]
    amperes = cp.Variable((54, 144), nonneg=True)
    kwh = amperes * 0.208 / 12
    limits = [
        amperes <= 32 * present,
        cp.sum(kwh, axis=1) <= np.maximum(seen["requested_kwh"] - seen["delivered_kwh"], 2),
        plant.grid.shares @ amperes <= 1,
    ]
    problem = cp.Problem(cp.Maximize(cp.sum(kwh @ ((0.4 - prices) * (1 - 0.03 * ahead_h)))), limits)
    problem.solve(solver=cp.HIGHS)
    assert problem.status == cp.OPTIMAL


def plan_seconds(site, count):
    plant, ours, theirs = site.plant, [], []
    planner = GaragePlanner(plant, GaragePlanner.Settings(history=CASE.sessions(2019)))
    scenes, pilots = full_garage(site, count + 1), None
    for tick in range(count):
        seen = scenes.send(pilots)
        ours.append(timed(planner.propose, seen))
        pilots = planner.propose(seen)
        if tick % 6 == 0:
            theirs.append(timed(cvxpy_plan, plant, seen))
    return statistics.median(ours), statistics.median(theirs)


def measure(quick):
    site = steadyhand.load(CASE.path, {"simulator.start": START}, advisors=[])
    ours = statistics.median(steps_per_s(site) for _ in range(1 if quick else 5))
    theirs = acn_sim_steps_per_s(site)
    what = "Garage simulation"
    yield Figure(what, ours, "steps/s", ("ACN-Sim", theirs), ours / theirs, at_least=25)
    ours, theirs = (1000 * seconds for seconds in plan_seconds(site, 6 if quick else 60))
    yield Figure("Garage plan", ours, "ms", ("cvxpy", theirs), theirs / ours, at_least=50)
    for name, case in ("Caltech", CASE), ("JPL", CASES["J195"]):
        line = [COMMAND, "sim", case.path, "--for", "1h" if quick else "28d"]
        seconds = timed(subprocess.run, line, check=True, capture_output=True)
        yield Figure(f"Four weeks at {name} with all defaults", seconds, "s", at_most=60)
