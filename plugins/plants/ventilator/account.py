"""The ventilator's side of the budget, booked by the breath. Its bound is measured, not proved.

The lung is unknown, so there is no exact shadow, and an error cannot be undone within a breath.
After each inspiration the lung is fitted, and the trusted controller breathes once on that fit.
Advice gets a breath while the balance covers

    Φ = max(0.9·b, score so far + overshoot − λ·(the shadow's last score))

The balance stands still during a breath and Φ only grows, so a handover lasts to the breath's end.
Without the 0.9·b, a good advisor would be cut short in every breath after a bad spell.
"""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from steadyhand.plugins.plants.ventilator.fit import LungFit
from steadyhand.plugins.plants.ventilator.shadow import ShadowBreath
from steadyhand.plugins.plants.ventilator.state import State
from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Terms
from steadyhand.runtime.contracts import Policy, Transition
from steadyhand.runtime.spaces import Action, Observation

if TYPE_CHECKING:
    from steadyhand.plugins.plants.ventilator.plant import Ventilator

_ENTRY_SHARE = 0.9
_LEAST_FITTED_ML = 5.0


class BreathAccount(Account):
    kept = (
        "_standby",
        "_shadow",
        "_last",
        "_recovery",
        "_fit",
        "_advised",
        "_score",
        "_trusted_score",
    )

    def __init__(
        self, plant: "Ventilator", make_controller: Callable[[], Policy], terms: Terms
    ) -> None:
        self._plant = plant
        self._terms = terms
        self._standby = make_controller()
        self._shadow = ShadowBreath(plant, make_controller())
        self._last: Observation | None = None
        self._recovery = plant.safe(None)
        self._fit = LungFit()
        self._advised = False
        self._score = 0.0
        self._trusted_score: float | None = None

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        before, self._last = self._last, observation
        state, entries = State.of(observation), []
        # The shadow takes one step a tick during expiration, so that no tick is long.
        while self._shadow.breathing:
            if (trusted_score := self._shadow.step()) is not None:
                entries.append(self._book(trusted_score))
            if state.step >= self._plant.waveform.inspiration:
                break
        if before is not None and applied is not None:
            self._standby.observe(Transition(before, applied, observation))
            self._advised |= bool((applied != self._recovery).any())
            if before["inspiring"] and (not state.inspiring or state.breath != before["breath"]):
                entries += self._end_inspiration(State.of(before))
        self._recovery = self._plant.project(observation, self._standby.propose(observation)).action
        if state.inspiring:
            self._fit.add(state)
        return Statement(entries)

    def resume(self, observation: Observation) -> bool:
        """A breath that was cut short is not booked, and what is left of one is not advised."""
        self._fit, self._advised, self._trusted_score = LungFit(), False, None
        self._shadow.breathing = False
        self.settle(observation, None)
        return True

    def recovery(self, observation: Observation) -> Action:
        return self._recovery

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        if observation["step"] >= self._plant.waveform.inspiration:
            return Exposure(0.0, -math.inf, 0.0)
        if self._trusted_score is None:  # the first breath is the trusted controller's
            return Exposure(0.0, math.inf, 0.0)
        worst_score = observation["error_cmh2o"] + self._plant.settings.overshoot_cmh2o
        reserve = worst_score - self._terms.allowance * self._trusted_score
        return Exposure(0.0, max(_ENTRY_SHARE * self._terms.stake, reserve), 0.0)

    def describe(self) -> Sequence[str]:
        return [
            "Cost is each breath's mean pressure error, in cmH2O, against a lung fitted to that "
            "breath. The bound is measured, not proved, and says nothing of the volume delivered."
        ]

    def _end_inspiration(self, end: State) -> list[Entry]:
        advised, lung = self._advised, self._fit.lung()
        self._score, self._fit, self._advised = end.error_cmh2o, LungFit(), False
        if not advised or end.latch:
            return [self._book(self._score)]
        if end.volume_ml < _LEAST_FITTED_ML:
            return [self._book(0.0)]  # there is no fit, and an old one may be another lung's
        self._shadow.start(lung)
        return []

    def _book(self, trusted_score: float) -> Entry:
        self._trusted_score = trusted_score
        return Entry(self._score, trusted_score, trusted_score, self._plant.waveform.length)
