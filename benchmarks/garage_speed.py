"""The garage's speed beside ACN-Sim and cvxpy, in one run: `python -m benchmarks.garage_speed`."""

import statistics
import subprocess
import sys
import time
import warnings
from datetime import datetime
from pathlib import Path

import numpy as np

import steadyhand
from benchmarks.garage_cases import CASES
from steadyhand.plugins.advisors.garage_planner.planner import GaragePlanner
from steadyhand.runtime.spaces import Observation

CASE = CASES["C30"]
START, DAYS, STEPS = datetime(2019, 8, 5), 7, 7 * 288


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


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
    """Yield observations five minutes apart, with 54 cars of which one is new each time."""
    plant, rng, seen = site.plant, np.random.default_rng(0), None
    vector, where = plant.readings.missing(), plant.readings.where
    vector[where["plugged"]], vector[where["session"]] = 1, 0
    pilots = plant.safe(None)
    for tick in range(count):
        now = START.replace(hour=8, tzinfo=plant.context.timezone).timestamp() + 300 * tick
        for port in [tick % 54] if tick else range(54):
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


def plan_seconds(site):
    plant, ours, theirs = site.plant, [], []
    planner = GaragePlanner(plant, GaragePlanner.Settings(history=CASE.sessions(2019)))
    scenes, pilots = full_garage(site, 61), None
    for tick in range(60):
        seen = scenes.send(pilots)
        ours.append(timed(planner.propose, seen))
        pilots = planner.propose(seen)
        if tick % 6 == 0:
            theirs.append(timed(cvxpy_plan, plant, seen))
    return statistics.median(ours), statistics.median(theirs)


def main():
    site = steadyhand.load(CASE.path, {"simulator.start": START}, advisors=[])
    ours = statistics.median(steps_per_s(site) for _ in range(5))
    theirs = acn_sim_steps_per_s(site)
    print(f"Steps a second: {ours:.0f}, ACN-Sim {theirs:.0f}: {ours / theirs:.1f}x of 25x")
    ours, theirs = plan_seconds(site)
    print(f"A plan: {ours * 1e3:.2f} ms, cvxpy {theirs * 1e3:.0f} ms: {theirs / ours:.0f}x of 50x")
    command = Path(sys.executable).with_name("steadyhand")
    for case in (CASE, CASES["J195"]):
        line = [command, "sim", case.path, "--for", "28d"]
        seconds = timed(lambda line=line: subprocess.run(line, check=True, capture_output=True))
        print(f"Four weeks of {case.garage} with all defaults: {seconds:.1f} s (target 60 s)")


if __name__ == "__main__":
    main()
