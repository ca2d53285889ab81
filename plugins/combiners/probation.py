"""Benches an advisor that does badly on a trial run, so that it cannot spend every allowance.

    S' = clip(γ·S + gain, −0.2·b, b)        benched while S < −0.1·b

The floor lets trust return soon after a long bad spell. This is a heuristic: the promise does not
rest on it.
"""

import math

from steadyhand.runtime.accounts import Trial
from steadyhand.runtime.contracts import Setup, Transition
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.state import Stateful

_BENCHED_BELOW = -0.1
_FLOOR = -0.2


class Probation(Stateful):
    kept = ("_trial", "_score", "_proposal", "_controller")

    def __init__(self, setup: Setup, trial: Trial, stake: float, memory_s: float) -> None:
        self._plant = plant = setup.plant
        self._controller = setup.make_controller()
        self._trial = trial
        self._stake = stake
        self._decay_per_tick = math.exp(-plant.context.period_s / memory_s)
        self._score = 0.0
        self._proposal: Action | None = None
        self.step: tuple[Observation, Transition | None] = (trial.observation, None)

    @property
    def benched(self) -> bool:
        return self._score < _BENCHED_BELOW * self._stake

    def hear(self, proposal: Action) -> None:
        """Take the action for the trial. In a tick with none, the trusted controller acts there."""
        self._proposal = proposal

    def start_again(self, trial: Trial) -> None:
        """Keep the score, and go on with another trial."""
        self._trial, self._proposal, self.step = trial, None, (trial.observation, None)

    def settle(self, observation: Observation) -> None:
        before = self._trial.observation
        proposal, self._proposal = self._proposal, None
        if proposal is None:
            proposal = self._controller.propose(before)
        action = self._plant.project(before, proposal).action
        gain = self._trial.settle(observation, action)
        score = self._score * self._decay_per_tick ** (observation.tick - before.tick) + gain
        self._score = min(max(_FLOOR * self._stake, score), self._stake)
        transition = Transition(before, action, self._trial.observation)
        self._controller.observe(transition)
        self.step = (transition.after, transition)
