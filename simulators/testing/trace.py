"""The ticks of a test, as arrays to assert on."""

from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.cycle import Record
from steadyhand.runtime.problems import suggest
from steadyhand.runtime.spaces import Layout, Vector


class Trace(Sequence[Record]):
    """Each array has a row per tick and, unless one `part` is named, a column per part."""

    def __init__(self, plant: Plant, records: Iterable[Record] = ()) -> None:
        self._plant = plant
        self._records = list(records)

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int) -> Record: ...

    @overload
    def __getitem__(self, index: slice) -> "Trace": ...

    def __getitem__(self, index: int | slice) -> "Record | Trace":
        if isinstance(index, slice):
            return Trace(self._plant, self._records[index])
        return self._records[index]

    def append(self, record: Record) -> None:
        self._records.append(record)

    @property
    def elapsed_s(self) -> Vector:
        return np.array([record.tick.elapsed_s for record in self])

    @property
    def alarmed(self) -> set[str]:
        """The parts that had an alarm at any of these ticks."""
        return {part for record in self for part in record.alarms}

    def readings(self, field: str, part: str | None = None) -> Vector:
        """Return what the equipment reported. A missing value is NaN."""
        return _pick(self._plant.readings, [r.readings.vector for r in self], field, part)

    def observed(self, field: str, part: str | None = None) -> Vector:
        """Return what the policies were told."""
        return _pick(self._plant.observation, [r.observation.vector for r in self], field, part)

    def applied(self, part: str | None = None) -> Vector:
        """Return what was sent at each tick."""
        field = self._plant.action.field
        return _pick(Layout([field]), [record.applied for record in self], field.name, part)


def _pick(layout: Layout, rows: Sequence[Vector], field: str, part: str | None) -> Vector:
    if field not in layout.where:
        raise KeyError(f"no field is named {field!r}. {suggest(field, layout.where)}")
    if part is not None and field not in layout.positions(part):
        raise KeyError(f"{field} has no part {part!r}. {suggest(part, layout.parts)}")
    where = layout.where[field] if part is None else layout.positions(part)[field]
    return np.array(rows).reshape(len(rows), layout.size)[:, where]
