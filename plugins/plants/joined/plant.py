"""A plant made of two, whose limits and costs are independent. Their fields keep their names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from steadyhand.plugins.plants.joined.account import JoinedAccount
from steadyhand.plugins.plants.joined.sides import Side, join, sides_of
from steadyhand.plugins.plants.joined.watching import JoinedTally, JoinedView
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Interlock, Limited, Plant, Policy, Tally
from steadyhand.runtime.policies import unwrapped
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, ActionSpace, Layout, Observation, Readings
from steadyhand.runtime.view import View


class Joined(Plant):
    """The action takes the first plant's name; each of its values keeps its own unit."""

    def __init__(self, context: Context, plants: dict[str, Plant]) -> None:
        self.context = context
        self.sides = sides_of(plants)
        both = plants.values()
        self.readings = Layout(
            [field for plant in both for field in plant.readings.fields],
            [name for plant in both for name in plant.readings.needed],
        )
        self.observation = Layout([field for plant in both for field in plant.observation.fields])
        fields = [plant.action.field for plant in both]
        self.action = ActionSpace(
            replace(
                fields[0],
                unit=" or ".join(field.unit for field in fields),
                description=" ".join(field.description for field in fields),
                parts=tuple(part for field in fields for part in field.parts),
            ),
            np.concatenate([plant.action.low for plant in both]),
            np.concatenate([plant.action.high for plant in both]),
        )

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        each = [
            s.plant.estimate(
                previous and s.observation(previous), s.readings(readings), s.action(applied)
            )
            for s in self.sides
        ]
        return join(self.observation, each)

    def restarted(self, observation: Observation) -> Observation:
        each = [side.plant.restarted(side.observation(observation)) for side in self.sides]
        return join(self.observation, each)

    def project(self, observation: Observation, action: Action) -> Limited:
        first, second = (
            s.plant.project(s.observation(observation), s.action(action)) for s in self.sides
        )
        return Limited(np.append(first.action, second.action), first.reason or second.reason)

    def safe(self, observation: Observation | None) -> Action:
        return np.concatenate(
            [s.plant.safe(observation and s.observation(observation)) for s in self.sides]
        )

    def bars_advice(self, observation: Observation) -> str | None:
        first, second = (
            side.plant.bars_advice(side.observation(observation)) for side in self.sides
        )
        return first or second

    def alarms(self, observation: Observation) -> Mapping[str, str]:
        first, second = (side.plant.alarms(side.observation(observation)) for side in self.sides)
        return {**first, **second}

    def miswired(self, measured: Mapping[str, Mapping[str, float]]) -> Mapping[str, str]:
        first, second = (side.plant.miswired(measured) for side in self.sides)
        return {**first, **second}

    def interlock(self, *, instant: bool) -> Interlock:
        return JoinedInterlock([(s, s.plant.interlock(instant=instant)) for s in self.sides])

    def tally(self) -> Tally:
        return JoinedTally(self.sides)

    def view(self) -> View:
        return JoinedView(self.sides)

    def terms(self) -> Terms | None:
        """Stakes add. The smaller allowance holds for both."""
        first, second = (side.plant.terms() for side in self.sides)
        if not (first and second):
            return None
        return Terms(
            allowance=min(first.allowance, second.allowance),
            stake=first.stake + second.stake,
            probation_memory_s=max(first.probation_memory_s, second.probation_memory_s),
            drip=first.drip + second.drip,
            spendable=min(first.spendable, second.spendable),
            worst_loss_per_s=first.worst_loss_per_s + second.worst_loss_per_s,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        """Each shadow runs its own half of the controller, so that must come in halves."""
        halves = getattr(unwrapped(make_controller()), "halves", None)
        if halves is None:
            raise InputError(
                Problem("", 'the budget needs controller.use = "each" here. Use that.')
            )
        pairs = zip(self.sides, halves(), strict=True)
        return JoinedAccount(self.sides, [s.plant.account(make, terms) for s, make in pairs])

    def describe(self) -> Sequence[str]:
        return [line for side in self.sides for line in side.plant.describe()]


class JoinedInterlock(Interlock):
    def __init__(self, pairs: Sequence[tuple[Side, Interlock | None]]) -> None:
        self._pairs = pairs

    def inspect(self, readings: Readings, elapsed_s: float) -> Readings:
        each = [
            lock.inspect(side.readings(readings), elapsed_s) if lock else side.readings(readings)
            for side, lock in self._pairs
        ]
        return join(readings.layout, each)

    def release(self, observation: Observation, action: Action) -> Action:
        each = [
            lock.release(side.observation(observation), side.action(action))
            if lock
            else side.action(action)
            for side, lock in self._pairs
        ]
        return np.concatenate(each)
