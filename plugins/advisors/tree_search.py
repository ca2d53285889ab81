"""Monte Carlo tree search: UCT (Kocsis and Szepesvári, 2006) on the plant's model.

Each iteration descends by the least  mean − α·R·√(ln N / n),  adds one node, plays on at random to
the given depth, and backs the cost up. R is the range of the costs to go that the node has seen.
It advises the action that it visited most. On the wall clock it searches until its time is up; in
simulated time it counts iterations, so that a seed gives one result. Nothing is guaranteed.
"""

import math
import time

import numpy as np
from pydantic import Field

from steadyhand.plugins.decision.menu import Choosing, Menu
from steadyhand.plugins.decision.needs import dynamics_of
from steadyhand.runtime.contracts import Plant, Policy
from steadyhand.runtime.settings import NonNegative
from steadyhand.runtime.spaces import Action, Observation

_SHARE_OF_TIME = 0.8  # the rest is for the last iteration, freeing the tree, and the reply
_MOST_NODES = 50_000


class _Node:
    __slots__ = ("arms", "counts", "least", "means", "most", "visits")

    def __init__(self, arms: list[int]) -> None:
        self.arms = arms
        self.counts: list[int] = []
        self.means: list[float] = []
        self.visits, self.least, self.most = 0, math.inf, -math.inf

    def pick(self, exploration: float) -> int:
        """Return a place in `arms`."""
        if self.visits < len(self.arms):
            return self.visits
        reach = exploration * (self.most - self.least or 1) * math.sqrt(math.log(self.visits))
        scores = [m - reach / math.sqrt(n) for m, n in zip(self.means, self.counts, strict=True)]
        return scores.index(min(scores))

    def note(self, place: int, cost: float) -> None:
        if place == len(self.counts):
            self.counts.append(0)
            self.means.append(0.0)
        self.visits += 1
        self.counts[place] += 1
        self.means[place] += (cost - self.means[place]) / self.counts[place]
        self.least, self.most = min(self.least, cost), max(self.most, cost)


class TreeSearch(Policy):
    class Settings(Choosing):
        iterations: int = Field(
            100, ge=1, le=100_000, strict=True, description="For each tick, in simulated time."
        )
        depth: int = Field(6, ge=1, le=1000, strict=True, description="Ticks that it looks ahead.")
        discount: NonNegative = Field(
            0.95, le=1, description="The weight of the next tick's cost against this one's."
        )
        exploration: NonNegative = Field(0.5, description="α.")

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._dynamics = dynamics_of(plant)
        self._menu, self._settings = Menu(plant, settings), settings
        self._patience_s: float | None = None
        self._nodes: dict[tuple[int, bytes], _Node] = {}
        """By depth and observation, so that paths that meet share what they learn."""

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def pace(self, seconds: float) -> None:
        self._patience_s = _SHARE_OF_TIME * seconds

    def propose(self, observation: Observation) -> Action:
        due_s, self._nodes = time.monotonic() + (self._patience_s or 0), {}
        for _ in range(1 if self._patience_s else self._settings.iterations):
            self._iterate(observation)
        while self._patience_s and time.monotonic() < due_s:
            self._iterate(observation)
        root = self._nodes[0, observation.vector.tobytes()]
        place = max(range(len(root.counts)), key=lambda at: (root.counts[at], -root.means[at]))
        return self._menu.taken(observation, root.arms[place])

    def _iterate(self, now: Observation) -> None:
        menu, rng, settings = self._menu, self._rng, self._settings
        path: list[tuple[_Node | None, int, float]] = []
        may_grow = len(self._nodes) < _MOST_NODES
        for depth in range(settings.depth):
            node = self._nodes.get(key := (depth, now.vector.tobytes()))
            if node:
                arms, place = node.arms, node.pick(settings.exploration)
            else:
                arms, place = rng.permutation(menu.offered(now).nonzero()[0]).tolist(), 0
                if may_grow:
                    node, may_grow = self._nodes.setdefault(key, _Node(arms)), False
            cost, now = self._dynamics.sample(now, menu.taken(now, arms[place]), rng)
            path.append((node, place, cost))
        to_go = 0.0
        for node, place, cost in reversed(path):
            to_go = cost + settings.discount * to_go
            if node:
                node.note(place, to_go)
