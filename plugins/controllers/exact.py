"""The best rule for a plant whose tables are known, by each of three solvers.

It is optimal for the discounted cost, if the tables are right. It is found once, at the start.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.needs import mdp_of
from steadyhand.plugins.solvers import mdp as solvers
from steadyhand.plugins.solvers.mdp import Mdp, Values
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative, Section
from steadyhand.runtime.spaces import Action, Observation

Solver = Callable[[Mdp, float], Values]


@lru_cache(maxsize=1)
def _solved(solver: Solver, mdp: Mdp, discount: float) -> Values:
    """A site builds its controller several times."""
    return solver(mdp, discount)


class _Exact:
    class Settings(Section):
        discount: NonNegative = Field(
            0.99, le=0.999999, description="The weight of the next tick's cost against this one's."
        )

    solver: Solver

    def __init__(self, plant: Plant, settings: Settings) -> None:
        mdp, self.discount = mdp_of(plant), settings.discount
        try:
            values = _solved(self.solver, mdp, self.discount)
        except solvers.TooLargeError:
            message = 'it found no solution in time. Lower `discount`, or use "policy-iteration".'
            raise InputError(Problem("use", message)) from None
        self.rule = mdp.greedy(values, self.discount)
        """The best action in each state."""
        self.values = values.totals(self.discount)
        """The discounted cost to go from each state."""
        offset = self.discount * values.mean_cost / (1 - self.discount)
        self._totals = mdp.backup(values.relative, self.discount) + offset
        self._plant = plant

    def propose(self, observation: Observation) -> Action:
        return np.array([self.rule[int(observation["state"])]], float)

    def q(self, observation: Observation, action: Action) -> float:
        taken = self._plant.project(observation, action).action
        return float(self._totals[int(observation["state"]), int(taken[0])])


class ValueIteration(_Exact):
    """The best rule for known tables, by value iteration."""

    solver = staticmethod(solvers.value_iteration)


class PolicyIteration(_Exact):
    """The best rule for known tables, by policy iteration."""

    solver = staticmethod(solvers.policy_iteration)


class LinearProgramme(_Exact):
    """The best rule for known tables, by a linear programme."""

    solver = staticmethod(solvers.linear_programme)
