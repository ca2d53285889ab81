"""Saving and restoring for a policy, by naming its attributes as a `Stateful` does."""

from typing import ClassVar, cast

from steadyhand.runtime.contracts import Policy
from steadyhand.runtime.state import Stateful, from_bytes, to_bytes


class Remembering(Policy):
    kept: ClassVar[tuple[str, ...]] = ()

    def save(self) -> bytes:
        return to_bytes(Stateful.save(cast(Stateful, self)))

    def restore(self, data: bytes) -> None:
        Stateful.restore(cast(Stateful, self), from_bytes(data))
