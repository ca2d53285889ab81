"""What a network's nodes are, apart from their dynamics: their sensors and their limits."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from steadyhand.plugins.plants.network.model import System
from steadyhand.plugins.plants.network.settings import NetworkSettings
from steadyhand.runtime.contracts import Interlock, Limited
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Readings, Vector
from steadyhand.runtime.view import View

Sensed: TypeAlias = tuple[Vector, Vector]
"""The state, with NaN where it is not known, and the values of the `extra` fields."""


class Nodes:
    """As they stand, nodes report their whole state and take each input within a range."""

    kind = "nodes"
    when_silent = "gives no reading, so its inputs are at rest. Check its sensor."
    extra: Sequence[Field] = ()
    """What the observation holds besides the state."""
    proof = (
        "The bound is proved, for exact matrices, no skipped tick, no silent node, and limits that "
        "recovery does not reach."
    )
    spendable = 1.0

    def __init__(self, settings: NetworkSettings, system: System) -> None:
        self.names = names = settings.names()
        self.noise = settings.noise or 1.0
        states, inputs = system.b.shape
        self.state = Field("state", "", "The measured state.", _parts(names, "x", states))
        self.readings: Sequence[Field] = [self.state]
        self.action = ActionSpace(
            Field("input", "", "The input.", _parts(names, "u", inputs)),
            *np.tile(np.array([settings.input_low, settings.input_high], dtype=float), len(names)),
        )

    def sense(self, previous: Observation | None, readings: Readings, applied: Action) -> Sensed:
        return readings.vector, np.zeros(0)

    def limit(self, observation: Observation, action: Action) -> Limited:
        """Take a finite action to a feasible one."""
        return within(Limited(action), self.action.low, self.action.high, "an input limit")

    def effect(self, action: Action) -> Action:
        """Return the inputs that do to the linear model what `action` does to the nodes."""
        return action

    def passes_a_limit(self, readings: Readings) -> bool:
        return False

    def troubles(self, observation: Observation) -> list[tuple[Vector, str]]:
        """Return each thing that may be wrong, after an array that is not 0 for nodes with it."""
        return [(observation["silent"], self.when_silent)]

    def interlock(self, *, instant: bool) -> Interlock | None:
        return None

    def describe(self) -> Sequence[str]:
        return ["Only inputs are limited. A node with no reading rests, and the others carry on."]

    def view(self) -> View:
        return _NodesView()


class _NodesView(View):
    derived = (Field("rms", "", "The root mean square of all states."),)

    def __init__(self) -> None:
        self.shown = {"state": "State", "rms": "RMS of the states"}

    def value(self, name: str, readings: Readings, observation: Observation) -> Vector | float:
        return (
            readings.vector if name == "state" else float(np.mean(observation["state"] ** 2) ** 0.5)
        )


def within(wish: Limited, low: Vector | float, high: Vector | float, reason: str) -> Limited:
    clipped = np.minimum(np.maximum(wish.action, low), high)
    return Limited(clipped, wish.reason if (clipped == wish.action).all() else reason)


def _parts(names: tuple[str, ...], letter: str, count: int) -> tuple[str, ...]:
    if count == 1:
        return names
    return tuple(f"{name}/{letter}{index}" for name in names for index in range(count))
