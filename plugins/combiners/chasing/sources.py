"""The controller and the advisors, each continuing from its own last point."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from steadyhand.plugins.plants.chasing import chasing
from steadyhand.runtime.contracts import Advice, Combiner, Decision, Setup, Transition
from steadyhand.runtime.policies import stream
from steadyhand.runtime.spaces import Action, Observation, Vector

TRUSTED, ADVICE = 0, 1


class Chaser(Combiner):
    """Row 0 of each array is the controller's. A silent advisor is taken to agree with it."""

    kept: ClassVar[tuple[str, ...]] = ("points", "totals", "_seen", "_controller")
    needs_convexity = False
    hears_all = False
    """Whether each advisor is a source. Otherwise the first that answers is the only one."""
    previous: Vector
    hitting: Vector
    costs: Vector
    """This tick's hitting cost and move together."""

    def __init__(self, setup: Setup) -> None:
        self.plant = chasing(setup.plant, convex=self.needs_convexity)
        self._controller = setup.make_controller()
        self._seed = setup.seed
        self._rows = {name: 1 + row * self.hears_all for row, name in enumerate(setup.advisors)}
        self.totals: Vector = np.zeros(1 + max(self._rows.values(), default=ADVICE))
        self.points: Vector = np.zeros((0, 0))
        self._seen: list[Observation] = []
        self._steps: list[Transition | None] = []

    def pick(self, observation: Observation) -> Action:
        """Return the point to play. The arrays already include this tick."""
        raise NotImplementedError

    def restore(self, state: dict[str, Vector]) -> None:
        """With another number of advisors, the totals mean nothing, and it starts afresh."""
        if state["totals"].shape == self.totals.shape:
            super().restore(state)

    def settle(self, observation: Observation, transition: Transition | None) -> None:
        if not self._seen:
            self.points = np.tile(self.plant.state(observation), (self.totals.size, 1))
        before, self._seen = self._seen, [self.plant.placed(observation, p) for p in self.points]
        gap = transition is None or transition.gap
        steps = [
            Transition(*step, gap) for step in zip(before, self.points, self._seen, strict=False)
        ]
        self._steps = [*steps] or [None] * len(self.points)
        if steps:
            self._controller.observe(steps[TRUSTED])

    def trials(self) -> Mapping[str, tuple[Observation, Transition | None]]:
        return {name: (self._seen[row], self._steps[row]) for name, row in self._rows.items()}

    def combine(
        self, observation: Observation, trusted: Action, advice: Sequence[Advice]
    ) -> Decision:
        wishes = [self._controller.propose(self._seen[TRUSTED])] * len(self.points)
        for each in reversed(advice):
            alone = each.action if each.trial_action is None else each.trial_action
            wishes[self._rows.get(each.advisor, ADVICE)] = alone
        self.previous = self.points
        self.points = np.array([self.plant.project(observation, wish).action for wish in wishes])
        self.hitting = self.plant.hitting(observation, self.points)
        self.costs = self.hitting + self.plant.distance(self.points, self.previous)
        self.totals = self.totals + self.costs
        point = self.pick(observation)
        if not advice:
            return Decision(self.points[TRUSTED], False)
        followed = (point == self.points[ADVICE:]).all(axis=1).any()
        return Decision(point, True, None if followed else "the advice has cost too much")

    def apart(self, point: Vector, other: Vector) -> float:
        return float(self.plant.distance(point, other))

    def between(self, share: float) -> Action:
        """Return the point that is this share of the way from the controller to the advice."""
        trusted, advised = self.points
        return advised if share >= 1 else trusted + share * (advised - trusted)  # type: ignore[no-any-return]

    def dice(self, observation: Observation) -> np.random.Generator:
        """Return this tick's randomness, which is the same again in a replay."""
        return stream(self._seed, f"{type(self).__name__} {observation.tick}")

    @property
    def diameter(self) -> float:
        return self.apart(self.plant.action.high, self.plant.action.low)
