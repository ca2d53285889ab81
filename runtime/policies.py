"""Gives any policy the whole `Policy` interface, and contains the trusted one's failures."""

import zlib
from typing import Any

import numpy as np

from steadyhand.runtime.contracts import Plant, Policy, Transition
from steadyhand.runtime.spaces import Action, Observation, as_finite


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a random stream that no other purpose shares."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def call_optional(policy: object, method: str, *arguments: object) -> Any:
    """Call one of a policy's optional members, if it has it."""
    member = getattr(policy, method, None)
    return member(*arguments) if member else None


class Trusted(Policy):
    """The trusted controller. When it raises or returns nonsense, it proposes the safe action."""

    def __init__(self, plant: Plant, controller: Any) -> None:
        self._plant = plant
        self._controller = controller
        self._shape = plant.action.low.shape
        self._learning_fault: str | None = None
        self.fault: str | None = None
        """Why the last proposal was the safe action, if it was."""

    def propose(self, observation: Observation) -> Action:
        self.fault, self._learning_fault = self._learning_fault, None
        if self.fault is None:
            try:
                return as_finite(self._controller.propose(observation), self._shape)
            except Exception as error:
                self.fault = f"the controller failed: {error!r}"
        return self._plant.safe(observation)

    def observe(self, transition: Transition) -> None:
        try:
            call_optional(self._controller, "observe", transition)
        except Exception as error:
            self._learning_fault = f"the controller failed: {error!r}"

    def save(self) -> bytes:
        return call_optional(self._controller, "save") or b""

    def restore(self, data: bytes) -> None:
        call_optional(self._controller, "restore", data)
