"""A SunSpec model at its place in a device: where its points lie, and what they read as."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from steadyhand.hal.modbus.link import Link
from steadyhand.hal.modbus.registers import Register
from steadyhand.runtime.extras import require

INVERTERS, METERS = (701, 103, 102, 101), (203, 204, 202, 201)

_TYPES = {"int16": "i16", "sunssf": "i16", "int32": "i32", "float32": "f32", "string": "text"}
_UNSIGNED = {1: "u16", 2: "u32", 4: "u64"}
_MOST_SCALE = 10


@dataclass(frozen=True, slots=True)
class PointDefinition:
    offset: int
    """From the register that holds the model's id."""
    size: int
    kind: str
    scaled_by: str | None
    unit: str
    writable: bool


@dataclass(frozen=True, slots=True)
class Definition:
    label: str
    points: dict[str, PointDefinition]

    @property
    def length(self) -> int:
        """Its registers after the id and the length itself."""
        return sum(point.size for point in self.points.values()) - 2


@cache
def definition(model_id: int) -> Definition | None:
    """Return a model's fixed points, or None if it is a maker's own."""
    require("sunspec", "sunspec2")
    file = files("sunspec2") / "models" / "json" / f"model_{model_id}.json"
    if not file.is_file():
        return None
    group = json.loads(file.read_text(encoding="utf-8"))["group"]
    points, offset = {}, 0
    for name, point in _fixed_points(group, ""):
        unit, writable = point.get("units", ""), point.get("access") == "RW"
        points[name] = PointDefinition(
            offset, point["size"], point["type"], point.get("sf"), unit, writable
        )
        offset += point["size"]
    return Definition(group.get("label", group["name"]), points)


def _fixed_points(group: dict[str, Any], prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    yield from ((prefix + point["name"], point) for point in group.get("points", ()))
    for inner in group.get("groups", ()):
        if "count" not in inner:
            yield from _fixed_points(inner, f"{prefix}{inner['name']}.")


@dataclass(frozen=True, slots=True)
class Model:
    id: int
    address: int
    length: int
    """As the device gives it, which may be less than the definition's."""

    @property
    def points(self) -> dict[str, PointDefinition]:
        known = definition(self.id)
        return known.points if known else {}

    def register(self, name: str) -> Register:
        return _register(self.address, self.points[name])

    async def read(self, link: Link, name: str) -> float:
        """Return a number, or NaN if it is not implemented just now.

        Some devices change a scale factor as they run, so it comes in the same request.
        """
        names = [name, *filter(None, [self.points[name].scaled_by])]
        start = min(self.register(each).address for each in names)
        end = max(self.register(each).end for each in names)
        if end > self.address + 2 + self.length:
            return math.nan
        words = await link.read("holding", start, end - start)
        value, *factor = (self._raw(each, words, start) for each in names)
        return scaled(value, *factor)

    async def read_text(self, link: Link, name: str) -> str:
        register = self.register(name)
        return str(register.unpack(await link.read("holding", register.address, register.size)))

    def _raw(self, name: str, words: Sequence[int], start: int) -> float:
        register = self.register(name)
        raw = float(register.unpack(words[register.address - start : register.end - start]))
        missing = 0 if self.points[name].kind.startswith("acc") else register.sentinel
        return math.nan if raw == missing else raw


def scaled(raw: float, factor: float = 0) -> float:
    return raw * 10.0**factor if abs(factor) <= _MOST_SCALE else math.nan


@cache
def _register(model_address: int, point: PointDefinition) -> Register:
    kind = _TYPES.get(point.kind) or _UNSIGNED[point.size]
    words = point.size if kind == "text" else None
    table = {"address": model_address + point.offset, "type": kind, "words": words}
    return Register.model_validate(table)
