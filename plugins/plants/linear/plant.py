"""x' = A·x + B·u + w, at a cost of xᵀQx + uᵀRu a tick, with the whole state measured."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
import pydantic

from steadyhand.plugins.plants.linear.account import LinearAccount
from steadyhand.plugins.plants.linear.model import Model
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Limited, Outcome, Plant, Policy, Tally
from steadyhand.runtime.problems import Problems
from steadyhand.runtime.settings import Number, Section
from steadyhand.runtime.spaces import (
    Action,
    ActionSpace,
    Field,
    Layout,
    Observation,
    Readings,
)

Row = Annotated[list[Number], pydantic.Field(min_length=1, max_length=1000)]
Matrix = Annotated[list[Row], pydantic.Field(min_length=1, max_length=1000)]

_STAKE_IN_TICKS = 5  # of the trusted cost under unit noise
_PROBATION_TICKS = 100


class Linear(Plant):
    class Settings(Section):
        a: Matrix = pydantic.Field(description="The state matrix, n by n, row by row.")
        b: Matrix = pydantic.Field(description="The input matrix, n by m.")
        q: Matrix | None = pydantic.Field(None, description="State cost. Default: the identity.")
        r: Matrix | None = pydantic.Field(None, description="Input cost. Default: the identity.")
        input_low: Row = pydantic.Field(description="The least value of each input.")
        input_high: Row = pydantic.Field(description="The greatest value of each input.")

    def __init__(self, context: Context, settings: Settings) -> None:
        self.context = context
        self.model = _checked_model(settings)
        states, inputs = self.model.b.shape
        state = Field("state", "", "The measured state.", tuple(f"x{i}" for i in range(states)))
        self.readings = Layout([state])
        self.observation = Layout([state, Field("stale", "", "1 if a state is only predicted.")])
        self.action = ActionSpace(
            Field("input", "", "The input.", tuple(f"u{i}" for i in range(inputs))),
            np.array(settings.input_low, dtype=float),
            np.array(settings.input_high, dtype=float),
        )

    def estimate(
        self, previous: Observation | None, readings: Readings, applied: Action
    ) -> Observation:
        vector = np.zeros(self.observation.size)
        vector[:-1] = readings.vector
        if not np.isfinite(vector).all():
            guess = self.model.step(previous["state"], applied) if previous else 0.0
            vector[:-1] = np.where(np.isfinite(readings.vector), readings.vector, guess)
            vector[-1] = 1
            np.nan_to_num(vector, copy=False)
        return Observation(self.observation, vector, readings.tick, readings.time)

    def project(self, observation: Observation, action: Action) -> Limited:
        if observation["stale"]:
            return Limited(self._rest, "a reading is missing")
        if not np.isfinite(action).all():
            return Limited(self._rest, "the action is not finite")
        clipped = np.minimum(np.maximum(action, self.action.low), self.action.high)
        return Limited(clipped, "an input limit" if np.count_nonzero(clipped != action) else None)

    def safe(self, observation: Observation | None) -> Action:
        return self._rest

    def alarms(self, observation: Observation) -> dict[str, str]:
        missing = "a reading is missing, so the inputs are at rest. Check the sensors."
        return {"state": missing} if observation["stale"] else {}

    def tally(self) -> Tally:
        return LinearTally(self.model)

    def terms(self) -> Terms:
        return Terms(
            allowance=0.1,
            stake=_STAKE_IN_TICKS * float(np.trace(self.model.cost_to_go)),
            probation_memory_s=_PROBATION_TICKS * self.context.period_s,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        return LinearAccount(self, self.model, make_controller(), terms)

    def describe(self) -> Sequence[str]:
        states, inputs = self.model.b.shape
        return [f"A linear plant of {states} states and {inputs} inputs. Only inputs are limited."]

    @cached_property
    def _rest(self) -> Action:
        rest: Action = np.clip(0.0, self.action.low, self.action.high)
        rest.setflags(write=False)
        return rest


class LinearTally(Tally):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._cost = self._open_cost = 0.0

    def add(self, readings: Readings, observation: Observation, applied: Action) -> None:
        self._cost += self._open_cost
        self._open_cost = self._model.cost(observation["state"], applied)

    def outcome(self) -> Outcome:
        return Outcome(self._cost, 0, {})


def _checked_model(settings: Linear.Settings) -> Model:
    problems = Problems()
    states, inputs = len(settings.a), len(settings.b[0])
    shapes = {"a": (states, states), "b": (states, inputs), "q": (states,) * 2, "r": (inputs,) * 2}
    matrices = {}
    for name, (height, width) in shapes.items():
        rows = getattr(settings, name) or np.eye(height)
        if len(rows) != height or any(len(row) != width for row in rows):
            problems.add(name, f"give {height} rows of {width} numbers, to match a and b.")
        else:
            matrices[name] = np.array(rows, dtype=float)
    for name, least, kind in (("q", -1e-12, "semi-definite"), ("r", 1e-12, "definite")):
        cost = matrices.get(name, np.eye(1))
        if not np.allclose(cost, cost.T) or np.linalg.eigvalsh(cost)[0] < least:
            problems.add(name, f"give a symmetric, positive {kind} matrix.")
    for name in ("input_low", "input_high"):
        if len(getattr(settings, name)) != inputs:
            problems.add(name, f"give {inputs} numbers, one for each column of b.")
    if any(low > high for low, high in zip(settings.input_low, settings.input_high, strict=False)):
        problems.add("input_low", "is above input_high. Swap them.")
    problems.raise_any()
    return Model.solved(**matrices)
