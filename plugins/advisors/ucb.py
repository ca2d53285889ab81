"""One bandit for each state: UCB1 (Auer, Cesa-Bianchi and Fischer, 2002).

Try each action once, and then take the least  mean_a − α·R·√(2·ln t / n_a),  where t counts visits
to this state and R is the range of the costs seen. With α = 1, regret is proved to grow as ln t if
actions do not affect later states, costs keep their distribution, and R is their true range.
"""

import math

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.learner import Learner
from steadyhand.plugins.decision.states import Binning, Table
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Observation


class Ucb(Learner):
    kept = ("_table", "_least", "_most")

    class Settings(Binning):
        exploration: NonNegative = Field(
            0.25, description="α. At 1 the proof holds, and it explores for much longer."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant, settings)
        self._exploration = settings.exploration
        self._table = Table(plant, settings, (2, len(self._menu)))
        self.identity = self._table.identity
        self._least, self._most = math.inf, -math.inf

    def propose(self, observation: Observation) -> Action:
        means, counts = self._table.row(observation)
        reach = self._exploration * (self._most - self._least if self._most > self._least else 1)
        doubt = np.sqrt(2 * math.log(counts.sum() or 1) / np.maximum(counts, 1))
        scores = np.where(counts, means - reach * doubt, -np.inf)
        action: Action = self._menu.actions[self._menu.best(observation, scores)]
        return action

    def learn(self, step: Transition, arm: int, cost: float) -> None:
        means, counts = self._table.row(step.before)
        counts[arm] += 1
        means[arm] += (cost - means[arm]) / counts[arm]
        self._least, self._most = min(self._least, cost), max(self._most, cost)
