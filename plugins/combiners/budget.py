"""The default combiner: advice is followed for as long as the ledger can cover its worst case.

Over any stretch of time, cost passes the shadow's by at most the allowance plus the stake b.
An action is admissible if the balance after its worst case, B', still covers the reserve Φ'.
The account's recovery action always is, so Φ ≤ B ≤ b holds by induction, and the excess over a
stretch is at most the fall in B. The promise is as good as the plant's account.

The idea of an anytime-competitive constraint is from Yang, Li, Li, Wierman and Ren (NeurIPS 2023).
The shadow, the cap and signed costs are this project's, and have had no outside review.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from steadyhand.plugins.combiners.ledger import Ledger
from steadyhand.plugins.combiners.probation import Probation
from steadyhand.runtime.accounts import Terms
from steadyhand.runtime.alarms import Alarms
from steadyhand.runtime.contracts import Advice, Combiner, Decision, Plant, Setup, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.state import State

_BISECTIONS = 8
_LEAST_SPENDABLE = 0.1
_REBUILT = 0.01  # of the stake, before advice is heard again by a ledger that was lost
_OVERDRAWN = {
    "budget": "overdrawn, so the plant has not behaved as modelled. Advice is held back until the "
    "allowance repays it. Check the plant's settings."
}


class Budget(Combiner):
    kept = ("_account", "_ledger", "_observation", "_reserve", "_interrupted", "_rebuilding")

    class Settings(Section):
        allowance: NonNegative | None = Field(
            None,
            description="Share of the trusted cost that advice may lose. Default: the plant's.",
        )
        stake: Positive | None = Field(
            None, description="Fixed sum that it may lose besides. Default: derived from the plant."
        )
        drip: NonNegative | None = Field(
            None, description="Further allowance per tick, for costs that net to zero."
        )
        probation: bool = Field(
            True, description="Bench an advisor that does badly on a trial run."
        )
        guard: bool = Field(True, description="Bound what any one party loses to the others.")

    def __init__(self, setup: Setup, settings: Settings) -> None:
        terms = terms_of(setup.plant, settings)
        if terms is None:
            message = 'this plant cannot bound cost, only hold its limits. Use "limits-only".'
            raise InputError(Problem("use", message))
        self._terms = terms
        if not (self._terms.allowance or self._terms.drip):
            message = "with no allowance and no drip, trust never returns. Make one positive."
            raise InputError(Problem("allowance", message))
        self._setup = setup
        self._plant = setup.plant
        self._settings = settings
        self._advisors = setup.advisors if settings.probation else ()
        self._account = setup.plant.account(setup.make_controller, self._terms)
        self._ledger = Ledger(self._terms)
        self._probations: dict[str, Probation] = {}
        self._alarms = Alarms()
        self._observation: Observation | None = None
        self._reserve = 0.0
        """Φ is at most this: recovery never raises it."""
        self._interrupted = self._rebuilding = False

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        if transition is None or self._observation is None:
            self._ledger.book(self._account.settle(observation, None))
            self._start_probations(observation)
        elif self._interrupted:
            if not self._account.resume(observation):
                self._ledger.charge(self._reserve, floor=0.0)
                self._reserve = 0.0
            self._start_probations(observation)
        else:
            self._ledger.book(self._account.settle(observation, transition.applied))
            for probation in self._probations.values():
                probation.settle(observation)
        self._observation, self._interrupted = observation, False
        self._rebuilding &= self._ledger.books.balance < _REBUILT * self._ledger.cap
        margin = (1 + 1e-9) * self._terms.stake - self._ledger.cap
        overdrawn = self._ledger.books.balance < -margin
        self._alarms.update(observation.tick, _OVERDRAWN if overdrawn else {})

    def interrupt(self, lost_s: float) -> None:
        """No action was admitted that could take the balance below the reserve, recorded or not."""
        self._interrupted = True
        self._rebuilding |= math.isinf(lost_s)
        if lost_s:
            self._ledger.charge(lost_s * self._terms.worst_loss_per_s, floor=self._reserve)

    def save(self) -> State:
        probations = {name: probation.save() for name, probation in self._probations.items()}
        return super().save() | {"probations": probations}

    def restore(self, state: State) -> None:
        """Probation goes by the advisor's name: a new name has a clean sheet, and no more stake."""
        super().restore(state)
        if self._observation is not None:
            if not state["account"]:  # it keeps nothing, so its shadow starts afresh
                self._account.settle(self._observation, None)
                self._interrupted = True
            self._start_probations(self._observation)
        for name in self._probations.keys() & state["probations"].keys():
            self._probations[name].restore(state["probations"][name])

    def trials(self) -> Mapping[str, tuple[Observation, Transition | None]]:
        return {name: probation.step for name, probation in self._probations.items()}

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        heeded = self._first_in_good_standing(advice)
        excuse = "the advisor is on probation"
        if self._rebuilding:
            heeded, excuse = None, "the saved state was lost, and the balance is being earned again"
        wish = self._plant.project(observation, heeded.action if heeded else trusted)
        action = wish.action
        reason = wish.reason if heeded else excuse
        if (
            self._settings.guard
            and (fair := self._account.guard(observation, action)) is not action
        ):
            action, reason = fair, "the guard made up a shortfall"
        if not self._admits(observation, action):
            action, reason = self._nearest_admitted(observation, action), "the budget is spent"
        return Decision(action, heeded is not None, reason if advice else None)

    def budget(self) -> Mapping[str, float]:
        return {
            "trusted_cost": self._ledger.books.trusted_cost,
            "allowance": self._terms.allowance,
            "stake": self._terms.stake,
            "worst_excess": self._ledger.worst_excess,
            "booked_cost": self._ledger.books.cost,
            "balance": self._ledger.books.balance,
        }

    def describe(self) -> Sequence[str]:
        terms = self._terms
        drip = f", plus {terms.drip:.3g} a tick" if terms.drip else ""
        stake = f"a stake of {terms.stake:.2f}"
        if (reach := self._ledger.cap + terms.least_held_back) > terms.stake * (1 + 1e-9):
            stake = f"{reach:.2f}, since {stake} cannot cover the error in this plant's model"
        cost = "expected cost" if terms.in_expectation else "cost"
        return [
            f"Whatever the advisor does, hard limits hold, and over any stretch of time {cost} "
            "passes that of the trusted controller alone, as modelled, by at most an allowance of "
            f"{terms.allowance * 100:g}%{drip}, plus {stake}.",
            *self._account.describe(),
        ]

    def _start_probations(self, observation: Observation) -> None:
        for name in self._advisors:
            if not (trial := self._account.trial(observation)):
                continue
            if name in self._probations:
                self._probations[name].start_again(trial)
            else:
                memory_s = self._terms.probation_memory_s
                self._probations[name] = Probation(self._setup, trial, self._ledger.cap, memory_s)

    def _first_in_good_standing(self, advice: Sequence[Advice]) -> Advice | None:
        standing = []
        for each in advice:
            probation = self._probations.get(each.advisor)
            if probation and each.trial_action is not None:
                probation.hear(each.trial_action)
            if not (probation and probation.benched):
                standing.append(each)
        return standing[0] if standing else None

    def _admits(self, observation: Observation, action: Action) -> bool:
        """The last action to be admitted is the one that is taken."""
        exposure = self._account.exposure(observation, action)
        if admitted := self._ledger.admits(exposure):
            self._reserve = max(exposure.reserve, 0.0)
        return admitted

    def _nearest_admitted(self, observation: Observation, wish: Action) -> Action:
        """Bisect from recovery towards the wish. Only points that were verified count."""
        best = recovery = self._account.recovery(observation)
        if self._plant.action.field.levels:  # what lies between two choices is no compromise
            return recovery
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            share = (low + high) / 2
            trial = self._plant.project(observation, recovery + share * (wish - recovery)).action
            if self._admits(observation, trial):
                best, low = trial, share
            else:
                high = share
        return best


def terms_of(plant: Plant, settings: Budget.Settings) -> Terms | None:
    """Return the plant's terms with the site's changes, or None if it keeps no account."""
    given = settings.model_dump(include={"allowance", "stake", "drip"}, exclude_none=True)
    if (defaults := plant.terms()) is None:
        return None
    terms = replace(defaults, **given)
    room = max(1 - terms.least_held_back / (terms.stake or math.inf), _LEAST_SPENDABLE)
    return replace(terms, spendable=min(terms.spendable, room))
