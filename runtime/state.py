"""What survives a restart: plain data, which becomes JSON and raw arrays, and never a pickle."""

import json
import math
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np

from steadyhand.runtime.spaces import Layout, Observation

State: TypeAlias = Any
"""None, numbers, text, bytes, arrays and observations, in lists and in dicts with text keys."""

_TOKENS_PER_PIECE = 100


class Stateful(Protocol):
    """Name the attributes that change in `kept`, or write both methods.

    The names, less their underscores, are keys in users' recordings: a rename needs a `restore`
    that reads the old one. An attribute may hold a `State`, a named tuple or deque of one, or
    something else that saves and restores.
    """

    kept: ClassVar[tuple[str, ...]] = ()

    def save(self) -> State:
        """Return everything remembered. It is written out later, so it must never change."""
        present = (name for name in self.kept if hasattr(self, name))
        return {name.lstrip("_"): _snapshot(getattr(self, name)) for name in present}

    def restore(self, state: State) -> None:
        """Take up what `save` returned, in a new instance. Tuples may have become lists."""
        for name in (name for name in self.kept if name.lstrip("_") in state):
            present, value = getattr(self, name, None), state[name.lstrip("_")]
            if hasattr(present, "restore"):
                present.restore(value)  # type: ignore[union-attr]
            elif isinstance(present, deque):
                setattr(self, name, deque(value, present.maxlen))
            else:
                setattr(self, name, getattr(present, "_make", _snapshot)(value))


def _snapshot(value: Any) -> State:
    if isinstance(value, np.ndarray):
        return value.copy()
    if isinstance(value, list | tuple | deque):
        return [_snapshot(item) for item in value]
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    return value.save() if hasattr(value, "save") else value


def encode(state: State) -> Iterator[tuple[str, bytes]]:
    """Yield pieces of the JSON and of the binary part, each some tens of microseconds of work."""
    binary: list[bytes] = []
    places: dict[int, State] = {}
    size = 0

    def place(value: object) -> State:
        nonlocal size
        if isinstance(value, Observation):
            return {"$observation": [value.vector, value.tick, value.time]}
        if isinstance(value, np.generic):
            return value.item()
        if id(value) not in places:
            if isinstance(value, bytes):
                places[id(value)], data = {"$bytes": [size, len(value)]}, value
            elif isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
                places[id(value)] = {"$array": [size, value.dtype.str, value.shape]}
                data = value.tobytes()
            else:
                raise TypeError(f"a {type(value).__name__} cannot be saved")
            binary.append(data)
            size += len(data)
        return places[id(value)]

    tokens = json.JSONEncoder(default=place, separators=(",", ":")).iterencode(state)
    while text := "".join(islice(tokens, _TOKENS_PER_PIECE)):
        yield text, b"".join(binary)
        binary.clear()


def to_bytes(state: State) -> bytes:
    """Return a state that holds no observation as one piece, for a policy's `save`."""
    texts, binaries = zip(*encode(state), strict=True)
    return "".join(texts).encode() + b"\n" + b"".join(binaries)


def from_bytes(data: bytes) -> State:
    text, _, binary = data.partition(b"\n")
    return decode(text.decode(), binary, Layout([]))


def decode(text: str, binary: bytes, layout: Layout) -> State:
    """Undo `encode`. Observations take `layout`."""

    def revive(table: dict[str, Any]) -> State:
        match table:
            case {"$array": [start, dtype, shape]}:
                return np.frombuffer(binary, dtype, math.prod(shape), start).reshape(shape).copy()
            case {"$bytes": [start, length]}:
                return binary[start : start + length]
            case {"$observation": [vector, tick, time]}:
                return Observation(layout, vector, tick, time)
        return table

    return json.loads(text, object_hook=revive)
