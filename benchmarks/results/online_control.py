"""The learning controllers on the double integrator, each small plant, and GPC on a test lung."""

import argparse
import tempfile
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np

import steadyhand
from benchmarks.lungs import rig
from steadyhand.plugins.controllers.gpc import Gpc
from steadyhand.plugins.plants.linear.plant import Linear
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
    """GPC on the pressure error, with the last two openings added to the state for the delay."""

    class Settings(Section):
        response: list[float]
        effort: float
        rate: float

    def __init__(self, plant, settings):
        kept, *gains = settings.response
        model = {"a": [[kept, *gains[1:]], [0, 0, 0], [0, 1, 0]], "b": [gains[:1], [1], [0]]}
        costs = {"q": np.diag([1.0, 0, 0]).tolist(), "r": [[settings.effort]]}
        self._plant = Linear(None, Linear.Settings(**model, **costs, input_low=[0], input_high=[1]))
        self._gpc = Gpc(self._plant, Gpc.Settings(rate=settings.rate, constant=True, horizon=30))
        self._openings, self._seen = [0.0, 0.0], None

    def propose(self, observation):
        if not observation["inspiring"]:
            self._seen = None
            return np.zeros(2)
        before, error = self._seen, observation["pressure_cmh2o"] - observation["target_cmh2o"]
        self._seen = self._plant.imagine([error, *self._openings], observation.tick)
        step = Transition(before or self._seen, np.array(self._openings[:1]), self._seen)
        self._gpc.observe(step)
        return np.append(self._gpc.propose(self._seen), 0)

    def observe(self, transition):
        self._openings = [transition.applied[0], self._openings[0]]


def response(*lung):
    """Fit the error a tick later to the error and three openings, while the PI controller acts."""
    records = []
    rig(*lung, advisors=[]).simulate("9s", watch=records.append)
    errors = np.array([r.observation["pressure_cmh2o"] - 25 for r in records])
    inlets = np.array([r.applied[0] for r in records])
    inspiring = [
        a.observation["inspiring"] * b.observation["inspiring"] for a, b in pairwise(records)
    ]
    ticks = np.flatnonzero(inspiring)
    known = np.column_stack([errors[ticks], *(inlets[ticks - k] for k in range(3)), 0 * ticks + 1])
    return np.linalg.lstsq(known, errors[ticks + 1])[0][:4].tolist()


def ventilator():
    """Mean error of the PI controller, GPC and the lung identifier. GPC is tuned on the first."""

    def error(lung, overrides=None, **choices):
        summary = rig(*lung, overrides=overrides, **choices).simulate("18s")
        return summary["plant"]["mean_error_cmh2o"]

    def learnt(lung, effort, rate):
        settings = {"response": response(*lung), "effort": effort, "rate": rate}
        return error(lung, {"controller": {"use": f"{__file__}:LungGpc", **settings}}, advisors=[])

    best = min(product((300.0, 3000.0), (0.003, 0.03)), key=lambda each: learnt((20, 20), *each))
    print("effort and rate:", best)
    for lung in ((20, 20), (5, 50), (50, 10)):
        row(
            lung,
            [error(lung, advisors=[]), learnt(lung, *best), error(lung, combiner="limits-only")],
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (integrator, plants, ventilator)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for part in [parts[only]] if only else parts.values():
        print(part.__doc__)
        part()
