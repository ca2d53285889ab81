"""One account from two. Neither plant's action changes the other's cost or limits, so their
excesses and their reserves add, and the two recoveries together are covered by the sum.

The first plant may revise its entries. The second books each tick once, into the first's latest.
"""

from collections.abc import Sequence

import numpy as np

from steadyhand.plugins.plants.joined.sides import Side, join
from steadyhand.runtime.accounts import Account, Entry, Exposure, Statement, Trial
from steadyhand.runtime.spaces import Action, Layout, Observation
from steadyhand.runtime.state import State


class JoinedAccount(Account):
    kept = ("_first", "_second", "_riders")

    def __init__(self, sides: Sequence[Side], accounts: Sequence[Account]) -> None:
        self._first, self._second = accounts
        self._pairs = list(zip(sides, accounts, strict=True))
        self._riders: list[list[float]] = []
        """The second plant's cost, trusted cost and basis in each entry that may be revised."""

    def settle(self, observation: Observation, applied: Action | None) -> Statement:
        first, second = (
            account.settle(
                side.observation(observation), None if applied is None else side.action(applied)
            )
            for side, account in self._pairs
        )
        if not first.entries:
            return first
        riders = self._riders + [[0.0] * 3] * (len(first.entries) - first.withdrawn)
        riders[-1] = np.sum([riders[-1], *(entry[:3] for entry in second.entries)], axis=0).tolist()
        self._riders = riders[max(0, len(riders) - first.revisable) :]
        entries = [
            Entry(entry.cost + cost, entry.trusted_cost + trusted, entry.basis + basis, entry.ticks)
            for entry, (cost, trusted, basis) in zip(
                first.entries, riders[-len(first.entries) :], strict=True
            )
        ]
        return first._replace(entries=entries)

    def resume(self, observation: Observation) -> bool:
        resumed = [account.resume(side.observation(observation)) for side, account in self._pairs]
        return all(resumed)

    def restore(self, state: State) -> None:
        super().restore(_owned(state, [side for side, _ in self._pairs]))

    def recovery(self, observation: Observation) -> Action:
        return np.concatenate(
            [a.recovery(side.observation(observation)) for side, a in self._pairs]
        )

    def exposure(self, observation: Observation, action: Action) -> Exposure:
        each = (a.exposure(s.observation(observation), s.action(action)) for s, a in self._pairs)
        return Exposure._make(map(sum, zip(*each, strict=True)))

    def guard(self, observation: Observation, action: Action) -> Action:
        fair = np.concatenate(
            [a.guard(s.observation(observation), s.action(action)) for s, a in self._pairs]
        )
        return action if (fair == action).all() else fair

    def trial(self, observation: Observation) -> Trial | None:
        first, second = (a.trial(side.observation(observation)) for side, a in self._pairs)
        sides = [side for side, _ in self._pairs]
        return first and second and JoinedTrial(observation.layout, sides, (first, second))

    def describe(self) -> Sequence[str]:
        return [f"The {s.name}: {' '.join(account.describe())}" for s, account in self._pairs]


class JoinedTrial(Trial):
    kept = ("_first", "_second", "observation")

    def __init__(self, layout: Layout, sides: Sequence[Side], trials: Sequence[Trial]) -> None:
        self._first, self._second = trials
        self._pairs = list(zip(sides, trials, strict=True))
        self.observation = join(layout, [trial.observation for trial in trials])

    def foresee(self, observation: Observation) -> None:
        for side, trial in self._pairs:
            trial.foresee(side.observation(observation))

    def unproved_gain(self) -> float:
        return self._first.unproved_gain() + self._second.unproved_gain()

    def settle(self, observation: Observation, action: Action) -> float:
        gain = sum(
            t.settle(side.observation(observation), side.action(action)) for side, t in self._pairs
        )
        self.observation = join(observation.layout, [trial.observation for _, trial in self._pairs])
        return gain

    def restore(self, state: State) -> None:
        super().restore(_owned(state, [side for side, _ in self._pairs]))


def _owned(state: State, sides: Sequence[Side]) -> State:
    halves = zip(("first", "second"), sides, strict=True)
    return state | {key: side.own(state[key]) for key, side in halves}
