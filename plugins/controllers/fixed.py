"""A rule written by hand: one action, with exceptions by state."""

from typing import Annotated

import numpy as np
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from steadyhand.plugins.files.names import Names
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.problems import InputError, Problem, Problems
from steadyhand.runtime.settings import Number, Section
from steadyhand.runtime.spaces import Action, Observation


def _in_one_message(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"found {value!r:.40}. Give a name, a number or a list.") from None


Choice = Annotated[str | Number | list[Number], WrapValidator(_in_one_message)]


class Fixed:
    class Settings(Section):
        action: Choice | None = Field(
            None, description="A name in quotes, a number, or one a part. Default: the safe action."
        )
        when: dict[str, Choice] = Field(
            {}, description="Other actions, by the name of the state, if the plant names them."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._usual = plant.safe(None)
        self._exceptions: dict[float, Action] = {}
        problems = Problems()
        with problems.under("action"):
            if settings.action is not None:
                self._usual = _action(plant, settings.action)
        named = (field.levels for field in plant.observation.fields if field.name == "state")
        states = Names("state", next(named, ()))
        for state, choice in settings.when.items():
            with problems.under(f"when.{state}"):
                self._exceptions[states.place(state)] = _action(plant, choice)
        problems.raise_any()

    def propose(self, observation: Observation) -> Action:
        if not self._exceptions:
            return self._usual
        return self._exceptions.get(observation["state"], self._usual)


def _action(plant: Plant, choice: Choice) -> Action:
    """Where actions have names, a number is a name too: "5" may be the first of them."""
    space = plant.action
    if isinstance(choice, str) or (space.field.levels and not isinstance(choice, list)):
        name = choice if isinstance(choice, str) else f"{choice:g}"
        return np.full(space.low.size, float(Names("action", space.field.levels).place(name)))
    action = (
        np.array(choice, float) if isinstance(choice, list) else np.full(space.low.size, choice)
    )
    if action.size != space.low.size:
        raise InputError(Problem("", f"give one number, or {space.low.size}: one for each part."))
    if (action < space.low).any() or (action > space.high).any():
        raise InputError(Problem("", "it is outside the action's range. Give one within it."))
    return action
