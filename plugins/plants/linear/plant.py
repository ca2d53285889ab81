"""x' = A·x + B·u + w, at a cost of xᵀQx + uᵀRu a tick.

It may also be seen only through outputs, vary in time, or run in episodes. The budget's reserve
covers none of those three.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pydantic

from steadyhand.plugins.plants.linear.account import LinearAccount
from steadyhand.plugins.plants.linear.matrices import check_costs, check_inputs, matrices_of
from steadyhand.plugins.plants.linear.model import Model
from steadyhand.plugins.plants.linear.regulated import Episode, Matrix, Regulated, Row
from steadyhand.runtime.accounts import Account, Terms
from steadyhand.runtime.contracts import Context, Policy, Transition
from steadyhand.runtime.problems import Problems, counted
from steadyhand.runtime.settings import Section
from steadyhand.runtime.spaces import Action, ActionSpace, Field, Observation, Vector

_STAKE_IN_TICKS = 5  # of the trusted cost under unit noise
_PROBATION_TICKS = 100
_LONGEST_CYCLE = 10_000


class Phase(Section):
    ticks: int = pydantic.Field(ge=1, strict=True, description="How long it lasts.")
    a: Matrix | None = pydantic.Field(None, description="Default: the plant's.")
    b: Matrix | None = pydantic.Field(None, description="Default: the plant's.")


class Linear(Regulated):
    class Settings(Section):
        a: Matrix = pydantic.Field(description="The state matrix, n by n, row by row.")
        b: Matrix = pydantic.Field(description="The input matrix, n by m.")
        c: Matrix | None = pydantic.Field(
            None, description="If given, only the outputs c·x are measured, and q weighs those."
        )
        q: Matrix | None = pydantic.Field(None, description="State cost. Default: the identity.")
        r: Matrix | None = pydantic.Field(None, description="Input cost. Default: the identity.")
        input_low: Row = pydantic.Field(description="The least value of each input.")
        input_high: Row = pydantic.Field(description="The greatest value of each input.")
        phases: list[Phase] = pydantic.Field(
            [], description="Matrices that take turns, over and over, in place of a and b."
        )
        episode: Episode | None = pydantic.Field(None, description="For a task that is repeated.")

    def __init__(self, context: Context, settings: Settings) -> None:
        matrices = _checked_matrices(settings)
        self.sensor = matrices["c"] if settings.c else None
        self.episode = settings.episode
        self._measured_cost = matrices["q"]
        self.models = _models(settings, matrices)
        measured, inputs = len(matrices["c"]), len(matrices["r"])
        name, letter = ("output", "y") if settings.c else ("state", "x")
        parts = tuple(f"{letter}{i}" for i in range(measured))
        action = ActionSpace(
            Field("input", "", "The input.", tuple(f"u{i}" for i in range(inputs))),
            np.array(settings.input_low, dtype=float),
            np.array(settings.input_high, dtype=float),
        )
        super().__init__(context, [Field(name, "", f"The measured {name}.", parts)], [], action)

    @property
    def plain(self) -> bool:
        """Whether the whole state is measured, the matrices are fixed, and it runs on for ever."""
        return self.sensor is None and len(self.models) == 1 and not self.episode

    def predict(self, observation: Observation, action: Action) -> Vector:
        if self.sensor is None:
            return super().predict(observation, action)
        return observation.vector[:-1]

    def cost(self, transition: Transition) -> float:
        measured, action = transition.before.vector[:-1], transition.applied
        return float(
            self._measured_cost.dot(measured).dot(measured) + action @ self.model.r @ action
        )

    def terms(self) -> Terms | None:
        if not self.plain:
            return None
        return Terms(
            allowance=0.1,
            stake=_STAKE_IN_TICKS * float(np.trace(self.model.cost_to_go)),
            probation_memory_s=_PROBATION_TICKS * self.context.period_s,
        )

    def account(self, make_controller: Callable[[], Policy], terms: Terms) -> Account:
        return LinearAccount(self, self.model, make_controller(), terms)

    def describe(self) -> Sequence[str]:
        states, inputs = self.model.b.shape
        size = f"{counted(states, 'state')} and {counted(inputs, 'input')}"
        lines = [f"A linear plant of {size}. Only inputs are limited."]
        no_reserve = (
            "With c, phases or an episode it has no reserve: only hard limits are promised."
        )
        return lines if self.plain else [*lines, no_reserve]


def _models(settings: Linear.Settings, matrices: dict[str, Vector]) -> tuple[Model, ...]:
    q, r = matrices["c"].T @ matrices["q"] @ matrices["c"], matrices["r"]
    if not settings.phases:
        return (Model.solved(matrices["a"], matrices["b"], q, r),)
    ticks = []
    for number, phase in enumerate(settings.phases):
        ticks += [(matrices[f"phases.{number}.a"], matrices[f"phases.{number}.b"])] * phase.ticks
    return Model.cycle(ticks, q, r)


def _checked_matrices(settings: Linear.Settings) -> dict[str, Vector]:
    problems = Problems()
    states, inputs = len(settings.a), len(settings.b[0])
    measured = len(settings.c or settings.a)
    given = {
        "a": (settings.a, states, states),
        "b": (settings.b, states, inputs),
        "c": (settings.c, measured, states),
        "q": (settings.q, measured, measured),
        "r": (settings.r, inputs, inputs),
    }
    for number, phase in enumerate(settings.phases):
        given[f"phases.{number}.a"] = (phase.a or settings.a, states, states)
        given[f"phases.{number}.b"] = (phase.b or settings.b, states, inputs)
    matrices = matrices_of(given, problems)
    check_costs(matrices, problems)
    _check_lengths(settings, problems)
    problems.raise_any()
    return matrices


def _check_lengths(settings: Linear.Settings, problems: Problems) -> None:
    states, inputs = len(settings.a), len(settings.b[0])
    check_inputs(settings.input_low, settings.input_high, inputs, problems)
    cycle = sum(phase.ticks for phase in settings.phases)
    if cycle > _LONGEST_CYCLE:
        problems.add("phases", f"they last {cycle} ticks. Keep to {_LONGEST_CYCLE} in all.")
    if episode := settings.episode:
        if len(episode.start) != states:
            problems.add("episode.start", f"give {states} numbers, one for each row of a.")
        if cycle and episode.ticks % cycle:
            problems.add("episode.ticks", f"give a multiple of the {cycle} that the phases last.")
