"""Adds a random ±amplitude to each of a controller's inputs, so that a model can be identified."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from steadyhand.runtime.choices import Chooser
from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.problems import InputError, Problem, suggest
from steadyhand.runtime.settings import Positive, Section
from steadyhand.runtime.spaces import Observation, Vector

_SHARE_OF_RANGE = 0.05


class Excitation(Policy):
    class Settings(Section):
        around: dict[str, Any] | None = Field(
            None, description="A table like [controller]. Default: round the safe action."
        )
        amplitude: Positive | None = Field(
            None, description="Default: 5% of each input's range, and at most 1."
        )
        parts: list[str] = Field([], description="The parts of the action to shake. Default: all.")

        @field_validator("around")
        @classmethod
        def _beside_the_site(cls, table: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
            return {"table": table, "directory": (info.context or {}).get("directory", "")}

    def __init__(self, plant: Plant, settings: Settings) -> None:
        self._plant, self._controller = plant, None
        if settings.around:
            chooser = Chooser(Path(settings.around["directory"]))
            choice = chooser.choose("around", "controller", settings.around["table"])
            chooser.problems.raise_any()
            self._controller = choice and choice.build(plant)
        usual = np.minimum(_SHARE_OF_RANGE * (plant.action.high - plant.action.low), 1)
        parts = plant.action.field.parts
        if unknown := [part for part in settings.parts if part not in parts]:
            message = f"the action has no {unknown[0]!r}. {suggest(unknown[0], parts)}"
            raise InputError(Problem("parts", message))
        shaken = np.isin(parts, settings.parts) if settings.parts else True
        self._amplitude = (settings.amplitude or usual) * shaken
        self._base = self._proposal = plant.safe(None)
        self.outputs = {"excitation": usual.shape}

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        call_optional(self._controller, "seed", rng)

    def propose(self, observation: Observation) -> dict[str, Vector]:  # type: ignore[override]
        base = (
            self._controller.propose(observation)
            if self._controller
            else self._plant.safe(observation)
        )
        shake = self._amplitude * self._rng.choice([-1.0, 1.0], self.outputs["excitation"])
        self._base, self._proposal = np.array(base, float), base + shake
        return {"action": self._proposal, "excitation": shake}

    def observe(self, transition: Transition) -> None:
        """A PID would take the shake into its integral, and the input would wander off."""
        followed = np.isclose(transition.applied, self._proposal)
        transition = replace(transition, applied=np.where(followed, self._base, transition.applied))
        call_optional(self._controller, "observe", transition)
