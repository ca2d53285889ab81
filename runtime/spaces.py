"""Named views of the flat vectors that pass between equipment, plants and policies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from steadyhand.runtime.problems import suggest

Vector: TypeAlias = NDArray[np.float64]
Action: TypeAlias = Vector

_FLOAT = np.dtype(np.float64)


@dataclass(frozen=True, slots=True)
class Field:
    """A quantity with one value for each of `parts`, or a single value if there are none."""

    name: str
    unit: str
    description: str
    parts: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    """If it is discrete, a name for each of its values, which are 0, 1 and so on."""


@dataclass(frozen=True, slots=True)
class Input:
    """A reading that a person or another system may enter, and the values that make sense."""

    field: str
    """Its name among the plant's readings. It is per part if that field is."""
    label: str
    low: float
    high: float
    from_now: bool = False
    """Whether it is a Unix time. `low` and `high` are then seconds from now."""
    while_same: tuple[str, ...] = ()
    """Readings of the same part. The first must be positive; a change in any ends the entry."""
    lasts_s: float = math.inf


class Layout:
    """Where each field lies in a vector."""

    def __init__(self, fields: Sequence[Field], needed: Sequence[str] = ()) -> None:
        self.fields = tuple(fields)
        self.needed = tuple(needed)
        """Of readings: the fields without which a part's others are of no use."""
        self.where: dict[str, slice | int] = {}
        self.size = 0
        for field in fields:
            start, self.size = self.size, self.size + (len(field.parts) or 1)
            self.where[field.name] = slice(start, self.size) if field.parts else start

    @property
    def parts(self) -> tuple[str, ...]:
        """Every part that any field has, each once."""
        return tuple(dict.fromkeys(part for field in self.fields for part in field.parts))

    def positions(self, part: str) -> dict[str, int]:
        """Return the index of each value that belongs to `part`, by field name."""
        return {name: indices[part] for name, indices in self._indices.items() if part in indices}

    @cached_property
    def _indices(self) -> dict[str, dict[str, int]]:
        return {
            field.name: {part: index for index, part in enumerate(field.parts, where.start)}
            for field, where in zip(self.fields, self.where.values(), strict=True)
            if isinstance(where, slice)
        }

    def locate(self, name: str) -> slice:
        """Return where `field` or `field.part` lies, or raise a ValueError that offers a name."""
        field, _, part = name.partition(".")
        where = self.positions(part).get(field) if part else self.where.get(field)
        if where is None:
            parts = [f"{each.name}.{p}" for each in self.fields for p in each.parts if part]
            raise ValueError(f"the plant has no {name!r}. {suggest(name, parts or self.where)}")
        return where if isinstance(where, slice) else slice(where, where + 1)

    def missing(self) -> Vector:
        """Return a vector in which no value is known."""
        return np.full(self.size, np.nan)


class Observation:
    """What is known at one tick. It never changes, and all its values are finite.

    `tick` counts periods on the monotonic clock and measures durations. `time` is Unix time in
    seconds, for calendars and tariffs; it may jump.
    """

    __slots__ = ("layout", "tick", "time", "vector")

    def __init__(self, layout: Layout, vector: Vector, tick: int, time: float) -> None:
        vector.setflags(write=False)
        self.layout = layout
        self.vector = vector
        self.tick = tick
        self.time = time

    def __getitem__(self, name: str) -> Any:
        """Return a field: an array with one value per part, or a float."""
        try:
            return self.vector[self.layout.where[name]]
        except KeyError:
            raise KeyError(f"no field {name!r}; there are {', '.join(self.layout.where)}") from None


Readings: TypeAlias = Observation
"""What equipment reports, in the plant's `readings` layout. A missing value is NaN."""


@dataclass(frozen=True, slots=True)
class ActionSpace:
    """The quantity that is commanded, and its range for each part."""

    field: Field
    low: Vector
    high: Vector

    def __post_init__(self) -> None:
        self.low.setflags(write=False)
        self.high.setflags(write=False)

    @classmethod
    def among(cls, field: Field) -> "ActionSpace":
        """Return the space of a discrete field: each part chooses one of its `levels`."""
        size = len(field.parts) or 1
        return cls(field, np.zeros(size), np.full(size, len(field.levels) - 1.0))


def all_finite(array: Vector) -> bool:
    """Several times faster than `.all()` on the short arrays of a fast loop."""
    return 0 not in np.isfinite(array).tobytes()


def as_finite(value: object, shape: tuple[int, ...]) -> Vector:
    """Return a policy's output as a new array, or raise a ValueError that says what is wrong."""
    array = np.array(value, ndmin=1)
    if array.dtype is not _FLOAT:
        if array.dtype.kind == "c":  # a cast would drop the imaginary part
            raise ValueError("it returned complex numbers")
        array = array.astype(np.float64)
    if array.shape != shape:
        raise ValueError(f"it returned shape {array.shape} where {shape} is needed")
    if not all_finite(array):
        raise ValueError("it returned NaN or infinity")
    return array
