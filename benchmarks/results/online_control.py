"""The learning controllers on the double integrator, each small plant, and GPC on a test lung."""

import argparse
import math
import tempfile
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

import steadyhand
from benchmarks.lungs import rig
from steadyhand.plugins.controllers.gpc import Gpc
from steadyhand.plugins.plants.linear.plant import Linear
from steadyhand.plugins.plants.ventilator.fit import LungFit
from steadyhand.plugins.plants.ventilator.state import State, drive_of
from steadyhand.runtime.contracts import Transition
from steadyhand.runtime.settings import Section

_SCRATCH = tempfile.TemporaryDirectory()


@cache
def template(name):
    return steadyhand.init(name, Path(_SCRATCH.name, name))


def row(label, figures):
    print(f"| `{label}` |", *(f"{figure:.5g} |" for figure in figures), flush=True)


def integrator():
    """Mean cost a tick under gauss, sine, const and walk."""
    for name in ("lqr", "h-infinity", "gpc", "grc", "bandit-gpc", "adaptive-gpc"):
        worlds = ({"simulator.disturbance": w} for w in ("gauss", "sine", "const", "walk"))
        sites = (steadyhand.load(template("linear"), world, controller=name) for world in worlds)
        row(name, [site.simulate()["plant"]["mean_cost"] for site in sites])


def plants():
    """Controller alone, advised and hindsight; then the same with the shift halfway."""
    for name in ("datacenter", "provisioning", "cogeneration", "building"):
        half_s = steadyhand.load(template(name)).make_simulator().duration_s / 2
        figures = []
        for world in ({}, {"simulator.shift_after": f"{half_s}s"}):
            alone, advised = (
                steadyhand.load(template(name), world, advisors=a) for a in ([], None)
            )
            figures += [alone.simulate()["cost"], advised.simulate()["cost"], alone.hindsight()]
        row(name, figures)
    for name in ("lqr", "ilqr", "ilc", "igpc"):
        summary = steadyhand.load(template("quadcopter"), controller=name, advisors=[]).simulate()
        row(name, [summary["cost"] / 12, summary["plant"]["last_miss_m"]])


class LungGpc:
    """GPC whose input is a flow, which the nominal valve's curve turns into an opening.

    In flows a lung is linear: Δp = R·Δq + E·q·dt. The state is the error in pressure, the flow at
    the sample, and the flow that the valve has been told but has yet to give.
    """

    class Settings(Section):
        resistance: float
        elastance: float
        effort: float
        rate: float

    def __init__(self, plant, settings):
        self._valve, period_s = plant.valve, plant.context.period_s
        self._kept = math.exp(-period_s / plant.valve.lags_s[0])
        filling = settings.elastance * period_s / 2
        rise = [1, filling - settings.resistance, filling + settings.resistance]
        self._plant = Linear(
            None,
            Linear.Settings(
                a=[rise, [0, 0, 1], [0, 0, 1]],
                b=[[0], [0], [1]],  # the input is a change in flow
                q=np.diag([1.0, 0, 0]).tolist(),
                r=[[settings.effort]],
                input_low=[-10],
                input_high=[10],
            ),
        )
        self._gpc, self._seen = Gpc(self._plant, Gpc.Settings(rate=settings.rate, horizon=30)), None

    def propose(self, observation):
        if not observation["inspiring"]:
            self._seen = None
            return np.zeros(2)
        valve, error = self._valve, observation["pressure_cmh2o"] - observation["target_cmh2o"]
        opening = valve.likely_opening(drive_of(observation), observation["delay_s"])
        before, told = self._seen, float(valve.flow_lps(opening))
        self._seen = self._plant.imagine([error, observation["flow_lps"], told], observation.tick)
        applied = told - (before or self._seen)["state"][2:]
        self._gpc.observe(Transition(before or self._seen, applied, self._seen))
        aim = valve.opening_for(told + self._gpc.propose(self._seen)[0])
        return np.array([np.clip((aim - self._kept * opening) / (1 - self._kept), 0, 1), 0])


def fitted(lung):
    """Return the resistance and the elastance that one breath under the PI controller shows."""
    fit = LungFit()
    rig(*lung, advisors=[]).simulate("1s", watch=lambda seen: fit.add(State.of(seen.observation)))
    return {"resistance": fit.lung().resistance, "elastance": fit.lung().elastance}


def ventilator():
    """Mean error of PI, GPC's LQR alone, GPC and the lung identifier. Tuned on the first lung."""

    def error(lung, overrides=None, **choices):
        summary = rig(*lung, overrides=overrides, **choices).simulate("18s")
        return summary["plant"]["mean_error_cmh2o"]

    def learnt(lung, effort, rate):
        settings = {**fitted(lung), "effort": effort, "rate": rate}
        return error(lung, {"controller": {"use": f"{__file__}:LungGpc", **settings}}, advisors=[])

    effort, rate = min(product((30, 300), (0.01, 0.1)), key=lambda each: learnt((20, 20), *each))
    print("effort and rate:", effort, rate)
    for lung in ((20, 20), (5, 50), (50, 10)):
        errors = [error(lung, advisors=[]), learnt(lung, effort, 1e-12), learnt(lung, effort, rate)]
        row(lung, [*errors, error(lung, combiner="limits-only")])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (integrator, plants, ventilator)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for part in [parts[only]] if only else parts.values():
        print(part.__doc__)
        part()
