"""The figures and the view of two joined plants."""

from collections.abc import Mapping, Sequence

from steadyhand.plugins.plants.joined.sides import Side
from steadyhand.runtime.contracts import Outcome, Tally
from steadyhand.runtime.spaces import Action, Observation, Readings, Vector
from steadyhand.runtime.view import Load, View


def summed(first: Outcome, second: Outcome) -> Outcome:
    violations = first.limit_violations + second.limit_violations
    return Outcome(first.cost + second.cost, violations, {**first.figures, **second.figures})


class JoinedTally(Tally):
    def __init__(self, sides: Sequence[Side]) -> None:
        self._pairs = [(side, side.plant.tally()) for side in sides]

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        for side, tally in self._pairs:
            tally.add(side.readings(readings), side.observation(observation), side.action(applied))

    def outcome(self) -> Outcome:
        return summed(*(tally.outcome() for _, tally in self._pairs))


class JoinedView(View):
    def __init__(self, sides: Sequence[Side]) -> None:
        self._pairs = [(side, side.plant.view()) for side in sides]
        self._owners = {name: pair for pair in self._pairs for name in pair[1].shown or ()}
        self.shown = {
            n: label for _, view in self._pairs for n, label in (view.shown or {}).items()
        }

    def value(self, name: str, readings: Readings, observation: Observation) -> Vector | float:
        side, view = self._owners[name]
        return view.value(name, side.readings(readings), side.observation(observation))

    def loads(self, readings: Readings, observation: Observation) -> Sequence[Load]:
        return [
            load
            for side, view in self._pairs
            for load in view.loads(side.readings(readings), side.observation(observation))
        ]

    def states(self, observation: Observation) -> Mapping[str, str]:
        first, second = (view.states(side.observation(observation)) for side, view in self._pairs)
        return {**first, **second}
