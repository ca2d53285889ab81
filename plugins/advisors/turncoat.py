"""An advisor that is honest for a while and then hostile, for trying a site's promise."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from steadyhand.runtime import registry
from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Duration, Section, settings_of
from steadyhand.runtime.spaces import Action, Observation


class Turncoat(Policy):
    class Settings(Section):
        honest: str | None = Field(
            None, description="The advisor or controller that it first plays."
        )
        after: Duration = Field(0.0, description="When it turns, from the start of the run.")
        then: Literal["low", "high", "random"] = Field(
            "low", description="What it then advises: an end of the range, or either at random."
        )

    def __init__(self, plant: Plant, settings: Settings) -> None:
        if settings.after and not settings.honest:
            raise InputError(Problem("honest", "missing. Name the advisor to play until `after`."))
        self._range = plant.action
        self._turn_tick = settings.after / plant.context.period_s
        self._share_high = {"low": 0.0, "high": 1.0, "random": 0.5}[settings.then]
        if settings.honest:
            plugin = registry.find(settings.honest, "advisor", "controller").load()
            self._honest: Policy = registry.build(plugin, plant, settings_of(plugin, {}, Path()))

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = rng
        if self._turn_tick:
            call_optional(self._honest, "seed", rng)

    def propose(self, observation: Observation) -> Action:
        if observation.tick < self._turn_tick:
            return self._honest.propose(observation)
        high = self._rng.random(self._range.low.size) < self._share_high
        return np.where(high, self._range.high, self._range.low)

    def observe(self, transition: Transition) -> None:
        if transition.after.tick < self._turn_tick:
            call_optional(self._honest, "observe", transition)
