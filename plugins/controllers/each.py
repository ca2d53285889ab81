"""The `each` policy, for a battery in a garage: one of the garage's, and one of the battery's."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PlainValidator, ValidationInfo

from steadyhand.plugins.plants.joined.plant import Joined
from steadyhand.runtime.choices import Choice, split_use
from steadyhand.runtime.contracts import Policy, Transition
from steadyhand.runtime.policies import Trusted, call_optional
from steadyhand.runtime.settings import Section, settings_of
from steadyhand.runtime.spaces import Action, Observation
from steadyhand.runtime.state import from_bytes, to_bytes


def _choose(value: Any, info: ValidationInfo, *kinds: str) -> Choice:
    directory = Path((info.context or {}).get("directory", ""))
    table = value if isinstance(value, dict) else {"use": value}
    offer, rest = split_use(table, *kinds, directory=directory)
    plugin = offer.load()
    return Choice(offer, plugin, rest, settings_of(plugin, rest, directory))


Controller = Annotated[Choice, PlainValidator(lambda v, info: _choose(v, info, "controller"))]
Advisor = Annotated[
    Choice, PlainValidator(lambda v, info: _choose(v, info, "advisor", "controller"))
]


def _half(default: str) -> Any:
    meaning = "A name, or a table with `use` and that policy's settings."
    return Field(default, validate_default=True, description=meaning)


class Controllers(Section):
    garage: Controller = _half("fair-share")
    battery: Controller = _half("persistence-mpc")


class Advisors(Section):
    garage: Advisor = _half("garage-planner")
    battery: Advisor = _half("battery-planner")


class Each(Policy):
    Settings: type[Section] = Controllers

    def __init__(self, plant: Joined, settings: Section) -> None:
        self._pairs = [(s, getattr(settings, s.name).build(s.plant)) for s in plant.sides]

    def seed(self, rng: np.random.Generator) -> None:
        self._rng = deepcopy(rng)
        for _, policy in self._pairs:
            call_optional(policy, "seed", rng)

    def propose(self, observation: Observation) -> Action:
        each = [policy.propose(side.observation(observation)) for side, policy in self._pairs]
        return np.hstack(each)

    def observe(self, transition: Transition) -> None:
        for side, policy in self._pairs:
            call_optional(policy, "observe", side.transition(transition))

    def save(self) -> bytes:
        return to_bytes([call_optional(policy, "save") or b"" for _, policy in self._pairs])

    def restore(self, data: bytes) -> None:
        for (_, policy), saved in zip(self._pairs, from_bytes(data), strict=True):
            call_optional(policy, "restore", saved)

    def halves(self) -> list[Callable[[], Policy]]:
        """Return what makes each half a trusted controller by itself, for that plant's shadow."""
        return [partial(Trusted, s.plant, half, deepcopy(self._rng)) for s, half in self._pairs]


class EachAdvisor(Each):
    Settings = Advisors
