"""One tick as bytes, for pipes and for recordings. docs/recording.md gives the format.

A frame stands alone, so that any other may be dropped. Its text seldom changes, and is encoded
only when it does.
"""

import json
import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Advice, Outcome
from steadyhand.runtime.cycle import Mode, Record
from steadyhand.runtime.desk import Order
from steadyhand.runtime.spaces import Layout, Observation, Vector

HEAD = struct.Struct("<IIqqddqqdq")
"""Text bytes, floats, serial, tick, elapsed_s, time, lateness_ns, work_ns, cost, violations."""


@dataclass(frozen=True, slots=True)
class Frame(Record):
    """A tick's record, with the run's totals as they stood after it."""

    serial: int
    """How many ticks were run before it since the start. A jump means that frames were dropped."""
    cost: float
    limit_violations: int
    budget: Mapping[str, float] | None
    packed: bytes


class Packer:
    def __init__(self) -> None:
        self.serial = 0
        self._facts: object = None
        self._text = b""

    def pack(self, record: Record, outcome: Outcome, budget: Mapping[str, float] | None) -> bytes:
        arrays = [
            record.readings.vector,
            record.observation.vector,
            record.standing,
            record.trusted,
            record.action,
            record.applied,
        ]
        advice = []
        for each in record.advice:
            tried = [] if each.trial_action is None else [each.trial_action]
            arrays += [each.action, *tried, *(extra.ravel() for extra in each.extras.values())]
            shapes = {name: extra.shape for name, extra in each.extras.items()}
            advice.append((each.advisor, bool(tried), shapes))
        figures = budget or {}
        facts = (
            *(record.mode, record.reason, record.alarms),
            *(record.hold, record.orders, advice, tuple(figures)),
        )
        if facts != self._facts:
            self._facts = facts
            self._text = json.dumps(dict(zip(_FACTS, facts, strict=True))).encode()
        floats = np.concatenate([*arrays, list(figures.values())], dtype="<f8")
        tick = record.tick
        head = HEAD.pack(
            *(len(self._text), floats.size, self.serial, tick.index, tick.elapsed_s, tick.time),
            *(tick.lateness_ns, record.work_ns, outcome.cost, outcome.limit_violations),
        )
        self.serial += 1
        return head + self._text + floats.tobytes()


_FACTS = ("mode", "reason", "alarms", "hold", "orders", "advice", "budget")


@dataclass(frozen=True, slots=True)
class Unpacker:
    readings: Layout
    observation: Layout
    action_size: int

    def unpack(self, data: bytes) -> Frame:
        text_bytes, count, serial, index, *rest = HEAD.unpack_from(data)
        elapsed_s, time, late_ns, work_ns, cost, violations = rest
        facts = _facts(data[HEAD.size : HEAD.size + text_bytes])
        # A copy is aligned. Numpy treats floats that are not differently, and replay is exact.
        floats = np.frombuffer(data, "<f8", count, HEAD.size + text_bytes).copy()
        floats.setflags(write=False)
        end, size = 0, self.action_size

        def take(length: int) -> Vector:
            nonlocal end
            end += length
            return floats[end - length : end]

        readings = Observation(self.readings, take(self.readings.size), index, time)
        observation = Observation(self.observation, take(self.observation.size), index, time)
        standing, trusted, action, applied = take(size), take(size), take(size), take(size)
        advice = []
        for name, tried, shapes in facts["advice"]:
            advised, trial = take(size), take(size) if tried else None
            extras = {key: take(math.prod(shape)).reshape(shape) for key, shape in shapes.items()}
            advice.append(Advice(name, advised, extras, trial))
        return Frame(
            tick=Tick(index, elapsed_s, time, 0, late_ns),
            readings=readings,
            orders=[Order(*order) for order in facts["orders"]],
            hold=facts["hold"],
            standing=standing,
            observation=observation,
            trusted=trusted,
            advice=advice,
            action=action,
            applied=applied,
            mode=Mode(facts["mode"]),
            reason=facts["reason"],
            alarms=facts["alarms"],
            work_ns=work_ns,
            serial=serial,
            packed=data,
            cost=cost,
            limit_violations=violations,
            budget=dict(zip(facts["budget"], floats[end:].tolist(), strict=True)) or None,
        )


def split(data: bytes) -> Iterator[bytes]:
    """Return each of the frames that lie end to end in `data`."""
    start = 0
    while start < len(data):
        text_bytes, count, *_ = HEAD.unpack_from(data, start)
        end = start + HEAD.size + text_bytes + 8 * count
        yield data[start:end]
        start = end


@lru_cache(maxsize=64)
def _facts(text: bytes) -> Any:
    return json.loads(text)
