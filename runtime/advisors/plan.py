"""An advisor's reply, checked again on the loop's side of the channel."""

import json
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from steadyhand.runtime.contracts import Advice
from steadyhand.runtime.spaces import Vector, all_finite


class Plan(NamedTuple):
    """One action for each tick from `tick` on."""

    tick: int
    actions: Vector
    extras: Mapping[str, Vector]
    trial_actions: Vector | None

    def advice(self, advisor: str, tick: int) -> Advice | None:
        row = tick - self.tick
        if row >= len(self.actions):
            return None
        trial = None if self.trial_actions is None else self.trial_actions[row]
        return Advice(advisor, self.actions[row], self.extras, trial)


class ReplyFormat:
    """The arrays that an advisor declared at its start. Mistakes raise ValueError."""

    def __init__(self, rows: int, action_size: int, declaration: bytes) -> None:
        self._shape = (rows, action_size)
        self._plan_size = self._size = rows * action_size
        self._extras: dict[str, tuple[slice, tuple[int, ...]]] = {}
        try:
            for name, sides in json.loads(declaration).items():
                shape = tuple(abs(int(side)) for side in sides)
                start, self._size = self._size, self._size + math.prod(shape)
                self._extras[name] = (slice(start, self._size), shape)
        except (AttributeError, TypeError, OverflowError, RecursionError):
            raise ValueError("its `outputs` are not shapes by name") from None

    def parse(self, tick: int, body: bytes, *, with_trial: bool) -> Plan:
        if len(body) != 8 * (self._size + with_trial * self._plan_size):
            raise ValueError("its reply has the wrong length")
        values = np.frombuffer(body)
        if not all_finite(values):
            raise ValueError("it returned NaN or infinity")
        extras = {name: values[at].reshape(shape) for name, (at, shape) in self._extras.items()}
        trial = values[self._size :].reshape(self._shape) if with_trial else None
        return Plan(tick, values[: self._plan_size].reshape(self._shape), extras, trial)
