"""What a model-based controller needs of a plant: a state to bring to zero, and its dynamics."""

from typing import Annotated

import numpy as np
from pydantic import Field

from steadyhand.plugins.plants.linear.model import Model
from steadyhand.plugins.plants.vector import Dynamics, VectorPlant
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Number, Section
from steadyhand.runtime.spaces import Action, Observation, Vector

Row = Annotated[list[Number], Field(min_length=1, max_length=1000)]
Matrix = Annotated[list[Row], Field(min_length=1, max_length=1000)]


class Episode(Section):
    ticks: int = Field(
        ge=2, le=10_000, strict=True, description="Its length. The last tick shows where it ended."
    )
    start: Row = Field(description="The state to which the plant is put back after each.")


class Regulated(VectorPlant):
    """The observation has a `state`, unless the plant has a `sensor`."""

    models: tuple[Model, ...]
    """One for each tick of a cycle. For a nonlinear plant, its linearisation at rest."""
    sensor: Vector | None = None
    """C, if only the `output` y = C·x is measured."""
    episode: Episode | None = None

    @property
    def model(self) -> Model:
        return self.models[0]

    def model_at(self, tick: int) -> Model:
        return self.models[tick % len(self.models)]

    def step(self, tick: int, state: Vector, action: Action) -> Vector:
        """Return the next state, were there no disturbance."""
        return self.model_at(tick).step(state, action)

    def jacobians(self, tick: int, state: Vector, action: Action) -> tuple[Vector, Vector]:
        """Return the derivatives of `step`, by the state and by the action."""
        model = self.model_at(tick)
        return model.a, model.b

    def predict(self, observation: Observation, action: Action) -> Vector:
        return self.step(observation.tick, observation["state"], action)

    def cost(self, transition: Transition) -> float:
        return self.model.cost(transition.before["state"], transition.applied)

    def dynamics(self) -> Dynamics | None:
        return super().dynamics() if self.sensor is None else None

    def is_step(self, transition: Transition) -> bool:
        """Whether the transition is one measured step of the dynamics, and so fit to learn from."""
        before, after = transition.before, transition.after
        if transition.gap or after.tick - before.tick != 1 or before["stale"] or after["stale"]:
            return False
        return not self.episode or after.tick % self.episode.ticks > 0

    def disturbance(self, transition: Transition) -> Vector | None:
        """Return w, inferred from the input that was applied, or None if it cannot be told."""
        if not self.is_step(transition):
            return None
        before = transition.before
        expected = self.step(before.tick, before["state"], transition.applied)
        return np.subtract(transition.after["state"], expected)  # type: ignore[no-any-return]


def regulated(plant: Plant, *, constant: bool = False, outputs: bool = False) -> Regulated:
    """Return the plant, or refuse one whose model does not serve."""
    if not isinstance(plant, Regulated):
        message = "it needs a state-space model, as linear, building and quadcopter have."
    elif plant.sensor is not None and not outputs:
        message = "it needs the whole state, and this plant measures only outputs (try grc)."
    elif constant and len(plant.models) > 1:
        message = "it needs matrices that do not vary."
    else:
        return plant
    raise InputError(Problem("use", f"{message} Choose another."))
