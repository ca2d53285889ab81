"""The budget of a finite plant. It bounds the expected cost: luck is outside it.

Nobody sees how the dice would have fallen for the controller, so no shadow can be run. Instead,
take the controller π's mean cost g and its relative values h, which solve g + h = c_π + P_π·h. A
tick is booked as g for the controller, and as g + A for the plant, where

    A(s, a) = c(s, a) + Σ P(s' | s, a)·h(s') − h(s) − g

is what one departure costs in the long run. The terms in h telescope, so over any T ticks and
under any advice the expected cost is T·g + E ΣA + E h(first) − E h(last). For π alone A is 0. So
the expected excess is at most E ΣA + 2·(max h − min h). The ledger bounds ΣA on every run, and
the last term is the reserve.
"""

import logging
from collections.abc import Sequence

import numpy as np

from steadyhand.plugins.plants.finite.plant import Finite, state_of
from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Terms
from steadyhand.runtime.contracts import Policy
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation

log = logging.getLogger(__name__)

_IDLE = "The reserve takes the whole stake, so no advice is followed. Raise `combiner.stake`."
_NEARLY_ONE = 1 - 1e-10  # at 1 the equations are singular, if the states fall into closed sets
_TOLERANCE = 1e-5  # on g, as a share of the largest cost


class FiniteAccount(Account):
    kept = ("_observation",)
    _observation: Observation

    def __init__(self, plant: Finite, controller: Policy, terms: Terms) -> None:
        mdp = plant.mdp
        assert mdp is not None
        if controller.save():
            raise _refusal("a controller that neither learns nor draws at random")
        self._plant, self._stake = plant, terms.stake
        states = np.arange(len(plant.states))
        seen = map(plant.imagine, states.tolist())
        rule = [plant.project(each, controller.propose(each)).action[0] for each in seen]
        self._rule = np.array(rule, np.intp)
        values = mdp.evaluate(self._rule, _NEARLY_ONE)
        totals = mdp.backup(values.relative, 1.0)
        means = totals[states, self._rule] - values.relative
        if np.ptp(means) > _TOLERANCE * np.abs(mdp.costs[plant.permitted]).max():
            raise _refusal("a controller whose mean cost is the same from every state")
        self._mean = float(means.min())
        self._advantages = totals - totals[states, self._rule, None]
        self._reserve = 2 * float(np.ptp(values.relative))

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        entries = []
        if applied is not None:
            excess = self.exposure(self._observation, applied).excess
            entries.append(Entry(self._mean + excess, self._mean, self._mean))
        elif self._reserve >= self._stake:
            log.warning("%s It must pass %.4g.", _IDLE, self._reserve)
        self._observation = observation
        return Statement(entries)

    def resume(self, observation: Observation) -> bool:
        self._observation = observation
        return True

    def recovery(self, observation: Observation) -> Action:
        action = np.array([self._rule[state_of(observation)]], float)
        return self._plant.project(observation, action).action

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        excess = self._advantages.item(state_of(observation), round(action[0]))
        return Exposure(0.0 if observation["stale"] else excess, self._reserve, self._mean)

    def describe(self) -> Sequence[str]:
        lines = [
            "A run can still be unlucky. The bound on the expected cost is proved, for an exact "
            "table, no skipped tick, and a controller that goes by the state alone. Its mean cost "
            f"is {self._mean:.4g} a tick, and {self._reserve:.4g} of the stake is held in reserve."
        ]
        return [*lines, _IDLE] if self._reserve >= self._stake else lines


def _refusal(needed: str) -> InputError:
    message = f'this plant can bound cost only against {needed}. Choose one, or "limits-only".'
    return InputError(Problem("use", message))
