"""The actions among which a method chooses: a plant's own levels, or a grid over its range."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Number, Section
from steadyhand.runtime.spaces import Action, Observation, Vector

_MOST_ACTIONS = 4096
_USUAL_POINTS = 5


class Choosing(Section):
    points: int | None = Field(
        None,
        ge=2,
        le=_MOST_ACTIONS,
        strict=True,
        description="For a continuous action: how many values of each part to try. Default: 5.",
    )
    low: Number | None = Field(None, description="The least of those. Default: the plant's limit.")
    high: Number | None = Field(None, description="The greatest, likewise.")


class Menu:
    """Its entries are called arms."""

    def __init__(self, plant: Plant, settings: Choosing) -> None:
        self._plant = plant
        self._low, high, points = _grid(plant, settings)
        self._shape = tuple(np.where(high > self._low, points, 1).tolist())
        if math.prod(self._shape) > _MOST_ACTIONS:
            message = (
                f"{points} values for each of {high.size} parts make over {_MOST_ACTIONS} actions. "
                "Give fewer, or use `steadyhand train`, which needs no list of actions."
            )
            raise InputError(Problem("points", message))
        self._step = np.where(high > self._low, (high - self._low) / max(points - 1, 1), np.inf)
        self.actions: Vector = np.array([*product(*map(np.linspace, self._low, high, self._shape))])
        self.actions.setflags(write=False)
        self._everything = np.ones(len(self), bool)
        self._allowed = getattr(plant, "allowed", None) if plant.action.field.levels else None

    def __len__(self) -> int:
        return len(self.actions)

    def arm(self, action: Action) -> int | None:
        """Return the arm nearest to an action, or None if that lies beyond the grid."""
        arm = 0
        for place, count in zip(
            ((action - self._low) / self._step).tolist(), self._shape, strict=True
        ):
            if not 0 <= round(place) < count:
                return None
            arm = arm * count + round(place)
        return arm

    def offered(self, observation: Observation) -> NDArray[np.bool_]:
        """Return, for each arm, whether it may be allowed. Only some plants say which are not."""
        return self._allowed(observation) if self._allowed else self._everything

    def best(self, observation: Observation, scores: Vector) -> int:
        """Return the arm with the least score, of those that the limits would leave as they are.

        Any other would never be applied, and so would stay tempting for ever.
        """
        if self._allowed:
            arms = np.flatnonzero(self._allowed(observation))
            return int(arms[scores[arms].argmin()])
        order: list[int] = np.argsort(scores, kind="stable").tolist()
        kept = (arm for arm in order if self.arm(self.taken(observation, arm)) == arm)
        return next(kept, order[0])

    def taken(self, observation: Observation, arm: int) -> Action:
        """Return what would be applied."""
        return self._plant.project(observation, self.actions[arm]).action


def _grid(plant: Plant, settings: Choosing) -> tuple[Vector, Vector, int]:
    space = plant.action
    if space.field.levels:
        given = [key for key in Choosing.model_fields if getattr(settings, key) is not None]
        if given:
            message = "this plant lists its actions, so there is no grid. Remove it."
            raise InputError(*(Problem(key, message) for key in given))
        return space.low, space.high, len(space.field.levels)
    low = space.low if settings.low is None else np.maximum(space.low, settings.low)
    high = space.high if settings.high is None else np.minimum(space.high, settings.high)
    if (low > high).any() or not np.isfinite(high - low).all():
        raise InputError(Problem("low", "give `low` below `high`, and both within the limits."))
    return low, high, settings.points or _USUAL_POINTS
