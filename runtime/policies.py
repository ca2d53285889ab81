"""Gives any policy the whole `Policy` interface, and contains the trusted one's failures."""

import json
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.spaces import Action, Observation, as_finite

_Kind = TypeVar("_Kind")


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a random stream that no other purpose shares."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def call_optional(policy: object, method: str, *arguments: object) -> Any:
    """Call one of a policy's optional members, if it has it."""
    member = getattr(policy, method, None)
    return member(*arguments) if member else None


def unwrapped(policy: object) -> object:
    """Return the plugin behind a trusted controller, for a promise that depends on which it is."""
    return policy.controller if isinstance(policy, Trusted) else policy


def suited(plant: object, kind: Callable[..., _Kind], which: str) -> _Kind:
    """Return the plant, or refuse it to a plugin that is written for another kind."""
    if not isinstance(plant, cast(type, kind)):  # as `type[_Kind]`, mypy would refuse a base class
        raise InputError(Problem("use", f"it suits only {which}. Choose another."))
    return cast(_Kind, plant)


class Trusted(Policy):
    """The trusted controller. When it raises or returns nonsense, it proposes the safe action."""

    def __init__(self, plant: Plant, controller: Any, rng: np.random.Generator) -> None:
        self._plant = plant
        self.controller = controller
        call_optional(controller, "seed", rng)
        random = getattr(type(controller), "seed", Policy.seed) is not Policy.seed
        self._bits = rng.bit_generator if random else None
        self._shape = plant.action.low.shape
        self._learning_fault: str | None = None
        self.fault: str | None = None
        """Why the last proposal was the safe action, if it was."""

    def propose(self, observation: Observation) -> Action:
        self.fault, self._learning_fault = self._learning_fault, None
        if self.fault is None:
            try:
                return as_finite(self.controller.propose(observation), self._shape)
            except (Exception, SystemExit) as error:
                self.fault = f"the controller failed: {error!r}"
        return self._plant.safe(observation)

    def observe(self, transition: Transition) -> None:
        try:
            call_optional(self.controller, "observe", transition)
        except (Exception, SystemExit) as error:
            self._learning_fault = f"the controller failed: {error!r}"

    def save(self) -> bytes:
        """A controller that takes a random stream has its place in that saved for it."""
        data = call_optional(self.controller, "save") or b""
        return json.dumps(self._bits.state).encode() + b"\n" + data if self._bits else data

    def restore(self, data: bytes) -> None:
        if self._bits:
            place, _, data = data.partition(b"\n")
            self._bits.state = json.loads(place)
        call_optional(self.controller, "restore", data)
