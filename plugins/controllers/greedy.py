"""Static optimisation: the action that makes this tick cheapest, by the plant's own model.

It is exact where the plant lists its actions or gives a linear programme. Elsewhere it is a local
search, by Powell's method from the safe action. It ignores what the action does to later ticks.
"""

from collections.abc import Callable

import numpy as np

from steadyhand.plugins.decision.menu import Choosing, Menu
from steadyhand.plugins.decision.needs import dynamics_of
from steadyhand.plugins.plants.plannable import Course, Plannable
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation

Solver = Callable[[Observation], Action]

_MOST_PARTS = 20
_TRIALS_PER_PART = 100


class Greedy:
    def __init__(self, plant: Plant) -> None:
        if isinstance(plant, Plannable):
            self._solve = _by_programme(plant)
        else:
            self._solve = (_by_listing if plant.action.field.levels else _by_search)(plant)

    def propose(self, observation: Observation) -> Action:
        return self._solve(observation)


def _by_programme(plant: Plannable) -> Solver:
    course = Course(plant, 1)
    return lambda now: course.best([now])[0][0]


def _by_listing(plant: Plant) -> Solver:
    dynamics, menu = dynamics_of(plant), Menu(plant, Choosing.model_construct())

    def solve(now: Observation) -> Action:
        actions = (menu.taken(now, arm) for arm in menu.offered(now).nonzero()[0].tolist())
        return min(actions, key=lambda action: dynamics.expected_cost(now, action))

    return solve


def _by_search(plant: Plant) -> Solver:
    dynamics, low, high = dynamics_of(plant), plant.action.low, plant.action.high
    if low.size > _MOST_PARTS:
        message = f"it searches over at most {_MOST_PARTS} parts of an action. Choose another."
        raise InputError(Problem("use", message))
    from scipy.optimize import minimize

    bounds, options = np.column_stack([low, high]), {"maxfev": _TRIALS_PER_PART * low.size}

    def solve(now: Observation) -> Action:
        def cost(action: Action) -> float:
            return dynamics.expected_cost(now, plant.project(now, action).action)

        start = plant.safe(now)
        found = minimize(cost, start, method="Powell", bounds=bounds, options=options).x
        return min(start, plant.project(now, found).action, key=cost)

    return solve
