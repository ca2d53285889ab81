"""Messages between the loop and an advisor's process.

The loop sends pickles, since the worker trusts it. It receives raw floats, JSON and text only.
"""

import struct
from enum import IntEnum
from typing import NamedTuple, TypeAlias

HEADER = struct.Struct("<IBq")
"""Length of the body, kind, tick."""
LARGEST_BODY = 64 * 2**20

PackedObservation: TypeAlias = tuple[bytes, int, float]
"""Vector, tick and time."""
Step: TypeAlias = tuple[bytes | None, PackedObservation]
"""The action applied, or None if the step before was not sent, and what came of it."""


class Kind(IntEnum):
    BRIEF = 1
    """To the worker: the `Brief`."""
    ASK = 2
    """To the worker: for the real run and any trial, the `Step`s that it has not yet seen."""
    REFUSED = 3
    """Its settings have problems, listed in JSON."""
    CHECKED = 4
    """Its code is imported and its settings are valid."""
    READY = 5
    """It is built. JSON gives the shape of each array that it returns beside the action."""
    ADVICE = 6
    """Floats: the plan, the other arrays, then the plan for the trial if one was asked for."""
    FAILED = 7
    """It raised, or returned nonsense. The body is the traceback or the complaint."""
    RESTORE = 8
    """To the worker, before any `ASK`: what it saved, if anything. From then on it saves."""
    SAVE = 9
    """To the worker: send `SAVED` now."""
    SAVED = 10
    """What the advisor's `save` returned. It may follow any answer. Its tick is 1 if asked."""


class Message(NamedTuple):
    kind: int
    tick: int
    body: bytes


def frame(kind: int, tick: int = 0, body: bytes = b"") -> bytes:
    return HEADER.pack(len(body), kind, tick) + body


def take_message(buffer: bytearray) -> Message | None:
    """Remove and return the first message, if all of it has come."""
    if len(buffer) < HEADER.size:
        return None
    length, kind, tick = HEADER.unpack_from(buffer)
    if length > LARGEST_BODY:
        raise ValueError("it sent an oversized message")
    end = HEADER.size + length
    if len(buffer) < end:
        return None
    body = bytes(buffer[HEADER.size : end])
    del buffer[:end]
    return Message(kind, tick, body)
