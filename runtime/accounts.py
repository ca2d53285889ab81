"""A plant's side of the budget. The ledger that uses it is the same for every plant.

The *shadow* is the trusted controller, run alone on the plant's model under the real
disturbances. The *reserve* is the most that returning to the shadow can still cost.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.state import Stateful


@dataclass(frozen=True, slots=True)
class Terms:
    """Over any stretch, cost may pass the shadow's by `allowance`, `drip` and `stake`."""

    allowance: float
    """A share of the growth in the peak of the entries' summed `basis`."""
    stake: float
    probation_memory_s: float
    drip: float = 0.0
    """Cost per tick."""
    spendable: float = 1.0
    """The share of the stake that the ledger uses; the rest covers error in the shadow."""
    least_held_back: float = 0.0
    """That error does not shrink with the stake, so a smaller stake holds back this much."""
    worst_loss_per_s: float = math.inf
    """The most that a second can cost beyond the shadow. Seconds lost in a crash are charged so."""
    in_expectation: bool = False
    """Whether the account books expected costs, so that a run's luck is outside the promise."""


class Entry(NamedTuple):
    """The real cost and the shadow's over one or more ticks."""

    cost: float
    trusted_cost: float
    basis: float
    """What the allowance is a share of, such as the shadow's cost or its saving."""
    ticks: int = 1


class Statement(NamedTuple):
    """News for the ledger: strike out the last `withdrawn` entries, then book `entries`."""

    entries: Sequence[Entry]
    withdrawn: int = 0
    revisable: int = 0
    """How many of the latest entries a later statement may still withdraw."""


class Exposure(NamedTuple):
    """The worst that one tick of an action can bring."""

    excess: float
    """Its cost less the shadow's."""
    reserve: float
    """The reserve after it."""
    basis: float
    """The part of the tick's basis that is certain."""


class Trial(Stateful, Protocol):
    """A second shadow, on which an advisor has had its way from the start."""

    observation: Observation

    def foresee(self, observation: Observation) -> None:
        """On a recording, be shown every real tick before the first is run. No policy is told."""
        return

    def unproved_gain(self) -> float:
        """Return what more it has gained, if all that the real run left unknown went its way."""
        return 0.0

    def settle(self, observation: Observation, action: Action) -> float:
        """Run `action` up to the real `observation`; return the gain over the trusted shadow."""


class Account(Stateful, Protocol):
    """Keeps the shadow, and prices any departure from it."""

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        """Bring the shadow up to this tick. `applied` is None at the first."""

    def resume(self, observation: Observation) -> bool:
        """Take the place of `settle` after a stop or safe mode, which are outside the promise.

        Move the shadow as the real plant has moved, and book nothing. Return False if it has to
        start afresh instead: the ledger then pays the reserve.
        """
        self.settle(observation, None)
        return False

    def recovery(self, observation: Observation) -> Action:
        """Return a feasible action whose excess is covered by the allowance and the reserve.

        It must not raise the reserve.
        """

    def exposure(self, observation: Observation, action: Action) -> Exposure: ...

    def guard(self, observation: Observation, action: Action) -> Action:
        """Bound what one party can lose to the others. Return `action` itself if it is fair."""
        return action

    def trial(self, observation: Observation) -> Trial | None:
        """Start a trial at the first tick, or after `resume`, if the plant can imagine one."""
        return None

    def describe(self) -> Sequence[str]:
        """Say how cost is booked, and whether the bound is proved or measured."""
