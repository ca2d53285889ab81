"""Small plants and loops in one process, for algorithms that need no advisor's process."""

from functools import cache
from importlib.resources import files

import numpy as np

import steadyhand
from steadyhand.runtime.contracts import Transition

STABLE = {"plant.a": [[0.8, 0.2], [0, 0.7]]}


@cache
def template_path(name):
    return str(files("steadyhand.plugins") / "templates" / f"{name}.toml")


def site(template="linear", overrides=None, controller=None, **settings):
    """A template with no advisor. `settings` are the controller's."""
    changes = (
        {"combiner": {}}
        | (overrides or {})
        | {f"controller.{key}": value for key, value in settings.items()}
    )
    return steadyhand.load(template_path(template), changes, controller=controller, advisors=[])


def costs(loaded, ticks):
    """The simulator's cost of each tick, in the real loop."""
    totals = []
    with loaded.open() as session:
        for _ in range(ticks + 1):
            session.step()
            totals.append(session.simulator.outcome().cost)
    return np.diff(totals)


def drive(plant, policy, disturbances, start=0.0, alter=lambda action: action):
    """Run a linear plant under the given disturbances, and return each transition."""
    seen, transitions = plant.imagine(start), []
    for tick, push in enumerate(disturbances):
        action = plant.project(seen, alter(policy.propose(seen))).action
        model = plant.model_at(tick)
        state = model.a @ seen["state"] + model.b @ action + push
        transitions.append(Transition(seen, action, seen := plant.imagine(state, tick + 1)))
        policy.observe(transitions[-1])
    return transitions


def stage_costs(transitions):
    return np.array([(t.before["state"] ** 2).sum() + (t.applied**2).sum() for t in transitions])


class Erratic:
    """A trusted controller that starts at the top of the range, and then does anything."""

    def __init__(self, plant):
        self.range = plant.action

    def seed(self, rng):
        self.rng = rng

    def propose(self, observation):
        low, high = self.range.low, self.range.high
        return self.rng.uniform(low, high) if observation.tick else high
