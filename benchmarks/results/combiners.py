"""Each combiner under good, shifted and hostile advice, as a multiple of the controller's cost."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import steadyhand
from steadyhand.plugins.online.forecasts import Anticipation

SEEDS = (1, 2)
_SCRATCH = tempfile.TemporaryDirectory()


class Seer:
    """Forecasts the linear template's sine, and meets it."""

    def __init__(self, plant):
        self.outputs = {"forecast": (10, 2)}
        self._gain, self._anticipation = plant.model.gain, Anticipation(plant.model)

    def size(self, tick):
        return 1

    def propose(self, observation):
        wave = np.sin(2 * np.pi * (observation.tick + np.arange(10)) / 64)
        forecast = np.outer(self.size(observation.tick) * wave, [1, 1])
        action = self._anticipation.feed_forward(forecast) - self._gain @ observation["state"]
        return {"action": action, "forecast": forecast}


class Slipping(Seer):
    """Halfway, it slips out of phase by half a period."""

    def size(self, tick):
        return 1 if tick < 500 else -1


class Lying(Seer):
    def size(self, tick):
        return -5


class Timetable:
    """Follows the usual day's demand for servers, less its peak and its trough."""

    def __init__(self, plant):
        pass

    def propose(self, observation):
        return [np.clip(0.55 + 0.3 * np.sin(2 * np.pi * (observation.tick - 9) / 24), 0.45, 0.82)]


def own(advisor):
    return {"advisors": {"it": {"use": f"{__file__}:{advisor.__name__}"}}}


def named(*names):
    return {name: {"use": name} for name in ("limits-only", *names, "budget")}


SHIFTED = own(Timetable) | {"simulator.shift_after": "5d"}
TABLES = {
    "provisioning": (
        "10d",
        {"simulator.noise": 0.1},
        [own(Timetable), SHIFTED, {"advisors": {"it": {"use": "turncoat", "then": "random"}}}],
        named("blend", "switch", "multiplicative-weights", "interp", "dart", "adaptive-switch"),
    ),
    "linear": (
        "1s",
        {"simulator.disturbance": "sine"},
        [own(Seer), own(Slipping), own(Lying)],
        named("prop", "self-tuning", "adaptive-lambda", "lyapunov-gate")
        | {"budget, stake 2000": {"use": "budget", "stake": 2000}},
    ),
}


def table(name):
    duration, world, cases, combiners = TABLES[name]
    path = steadyhand.init(name, Path(_SCRATCH.name, name))

    def cost(changes, **choices):
        seeds = SEEDS if "simulator.noise" in world else SEEDS[:1]
        sites = (steadyhand.load(path, world | changes, seed=seed, **choices) for seed in seeds)
        return sum(site.simulate(duration)["cost"] for site in sites)

    alone = [cost(case | {"advisors": {}}) for case in cases]
    print(f"| {name} | good | shifted | hostile |")
    for label, combiner in combiners.items():
        ratios = np.divide([cost(case | {"combiner": combiner}) for case in cases], alone)
        print(f"| `{label}` |", *(f"{ratio:.2f} |" for ratio in ratios), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES)
    only = parser.parse_args().only
    for name in [only] if only else TABLES:
        table(name)
