"""Saving and restoring for a policy, by naming its attributes as a `Stateful` does."""

from typing import ClassVar, cast

import numpy as np

from steadyhand.runtime.contracts import Policy
from steadyhand.runtime.state import State, Stateful, from_bytes, to_bytes


class Remembering(Policy):
    kept: ClassVar[tuple[str, ...]] = ()

    def save(self) -> bytes:
        return to_bytes(Stateful.save(cast(Stateful, self)))

    def restore(self, data: bytes) -> None:
        """Refuse what was learnt under settings, or on a plant, of another size."""
        this, state = cast(Stateful, self), from_bytes(data)
        if not _alike(Stateful.save(this), state):
            raise ValueError("what it saved does not fit its present settings")
        Stateful.restore(this, state)


def _alike(present: State, saved: State) -> bool:
    if isinstance(present, dict) and isinstance(saved, dict):
        return all(_alike(present[key], saved[key]) for key in present.keys() & saved.keys())
    arrays = isinstance(present, np.ndarray) and isinstance(saved, np.ndarray)
    return not arrays or present.shape == saved.shape
