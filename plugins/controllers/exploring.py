"""Control of a plant whose matrices are unknown. These use only its costs, never its a and b.

`explore-then-gpc` (Hazan, Kakade and Singh, ALT 2020) shakes the inputs round a gain that is known
to stabilise, identifies the plant, and runs GPC on the result. Exploring for T^⅔ ticks gives regret
O(T^⅔).

`black-box` (after Chen and Hazan, COLT 2021) needs no such gain. It finds one from pulses that
dwarf the disturbance and each other, and so makes the state enormous: its regret has a term that
is exponential in the plant's size, which no method avoids. It is for simulation only. Its steps are
a reconstruction, with LQR in place of the paper's semidefinite programme.
"""

from copy import copy
from typing import ClassVar

import numpy as np
from pydantic import Field

from steadyhand.plugins.controllers.gpc import Gpc, Learning
from steadyhand.plugins.online.identification import from_states
from steadyhand.plugins.online.remembering import Remembering
from steadyhand.plugins.plants.linear.model import Model, spectral_radius
from steadyhand.plugins.plants.linear.regulated import Matrix, regulated
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Positive
from steadyhand.runtime.spaces import Action, Observation, Vector
from steadyhand.runtime.state import from_bytes

_SETTLING_TICKS = 100


class Exploring(Learning):
    explore_ticks: int = Field(500, ge=20, le=100_000, description="How long it explores.")
    amplitude: Positive = Field(1, description="By how much it shakes each input.")
    radius: Positive = Field(2, description="Bounds the learnt gains. Model error needs it small.")


class ExploreThenGpc(Remembering):
    kept: ClassVar[tuple[str, ...]] = (
        "gain",
        "estimate",
        "_samples",
        "_count",
        "_excitation",
        "_learner",
    )

    class Settings(Exploring):
        gain: Matrix | None = Field(
            None, description="A K with which u = −K·x is stable. Default: 0, for a stable plant."
        )

    def __init__(self, plant: Plant, settings: Exploring) -> None:
        self._plant, self._settings = regulated(plant, constant=True), settings
        inputs, states = self._plant.model.gain.shape
        given = getattr(settings, "gain", None) or [[0.0] * states] * inputs
        if [len(row) for row in given] != [states] * inputs:
            raise InputError(Problem("gain", f"give {inputs} rows of {states} numbers."))
        self.gain: Vector = np.array(given, dtype=float)
        self.estimate: list[Vector] | None = None
        self._samples = np.zeros((settings.explore_ticks, 2 * (states + inputs)))
        self._count, self._excitation = 0, np.zeros(inputs)
        self._learner: Gpc | None = None

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def propose(self, observation: Observation) -> Action:
        if self._learner:
            return self._learner.propose(observation)
        self._excitation = self._settings.amplitude * self._rng.choice([-1.0, 1.0], len(self.gain))
        return np.asarray(self._excitation - self.gain @ observation["state"])

    def observe(self, transition: Transition) -> None:
        if self._learner:
            self._learner.observe(transition)
        elif self._plant.is_step(transition):
            seen = (transition.before["state"], transition.applied, transition.after["state"])
            self._samples[self._count] = np.concatenate([*seen, self._excitation])
            self._count = (self._count + 1) % len(self._samples)
            if not self._count:
                self._identify()

    def restore(self, data: bytes) -> None:
        if estimate := from_bytes(data)["estimate"]:
            self._adopt(*estimate)
        super().restore(data)

    def _identify(self) -> None:
        """A model on which the known gain is unstable is wrong, and exploring goes on."""
        inputs, states = self.gain.shape
        try:
            a, b = from_states(*np.hsplit(self._samples, np.cumsum([states, inputs, states])))
            if spectral_radius(a - b @ self.gain) < 1:
                self._adopt(a, b)
        except ValueError:
            return

    def _adopt(self, a: Vector, b: Vector) -> None:
        believed = copy(self._plant)
        believed.models = (self._solved(a, b),)
        self._learner, self.estimate = Gpc(believed, self._settings), [a, b]
        self._samples = self._samples[:0]

    def _solved(self, a: Vector, b: Vector) -> Model:
        return Model.solved(a, b, self._plant.model.q, self._plant.model.r)


class BlackBox(ExploreThenGpc):
    kept = (*ExploreThenGpc.kept, "_responses", "_step", "rough")

    class Settings(Exploring):
        pulse: float = Field(
            100,
            gt=1,
            le=1e6,
            description="The first pulse. Each further input's is its next power.",
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        super().__init__(plant, settings)
        inputs, states = self.gain.shape
        if plant.context.has_devices:
            message = "it makes the state enormous, so it is for simulation only. Choose another."
            raise InputError(Problem("use", message))
        self._pulses = settings.pulse ** np.arange(1.0, inputs + 1)
        if (self._pulses > plant.action.high).any():
            message = f"pulses of up to {self._pulses[-1]:g} pass the input limits. Lower it."
            raise InputError(Problem("pulse", message))
        self._responses = np.zeros((states + 1, states, inputs))
        self._pulsing_ticks = inputs * (states + 1)
        self._step = 0
        self.rough: list[Vector] | None = None
        """A and B, as the pulses showed them."""

    def propose(self, observation: Observation) -> Action:
        if self._step >= self._pulsing_ticks:
            return super().propose(observation)
        which, since = divmod(self._step, len(self._responses))
        return np.asarray(self._pulses * (np.arange(self._pulses.size) == which) * (since == 0))

    def observe(self, transition: Transition) -> None:
        if self._step >= self._pulsing_ticks + _SETTLING_TICKS:
            super().observe(transition)
            return
        which, since = divmod(self._step, len(self._responses))
        if which < self._pulses.size:
            self._responses[since, :, which] = transition.after["state"] / self._pulses[which]
        self._step += 1
        if self._step == self._pulsing_ticks:
            earlier, later = (
                np.hstack([*part]) for part in (self._responses[:-1], self._responses[1:])
            )
            self.rough = [later @ np.linalg.pinv(earlier), self._responses[0]]
            self.gain = self._solved(*self.rough).gain
