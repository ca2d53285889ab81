"""A run: the ticks from one start or reload to the next, and the site as it then was."""

import json
import sqlite3
import time
import uuid
from dataclasses import astuple, dataclass, field
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal, TypeAlias
from zoneinfo import ZoneInfo

from steadyhand.runtime.recording.database import number, store_file
from steadyhand.runtime.sinks.frames import Unpacker
from steadyhand.runtime.sitefile import Table
from steadyhand.runtime.spaces import Field, Layout
from steadyhand.runtime.summary import Summary

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

Kind: TypeAlias = Literal["devices", "simulator", "observe", "sim"]
"""`run` on devices or on a simulator, `run --observe`, or `sim`. State passes within a kind."""

_IDENTITY = {
    "name": "name",
    "plant": "plant",
    "controller": "controller",
    "period_s": "period",
    "readings": "parts",
    "observation": "parts",
}


def describe(site: "Site") -> Table:
    """Return the site as it is run, less its sinks, whose tables may hold passwords."""
    plant, document = site.plant, site.document
    description = {
        "steadyhand": version("steadyhand"),
        "name": site.name,
        "path": site.path.absolute(),
        "plant": document["plant"]["use"].rpartition(":")[2],
        "controller": document["controller"]["use"].rpartition(":")[2],
        "period_s": plant.context.period_s,
        "timezone": plant.context.timezone.key,
        "readings": [astuple(each) for each in plant.readings.fields],
        "observation": [astuple(each) for each in plant.observation.fields],
        "action": astuple(plant.action.field),
        "action_size": plant.action.low.size,
        "document": {key: table for key, table in document.items() if key != "sinks"},
    }
    plain: Table = json.loads(json.dumps(description, default=_as_text))
    return plain


def differences(old: Table, new: Table) -> list[str]:
    """Return what makes two descriptions those of different sites, whose states do not mix."""
    return sorted({word for key, word in _IDENTITY.items() if _gist(old[key]) != _gist(new[key])})


@dataclass(frozen=True, slots=True)
class Opening:
    """What is written of a run before its first tick."""

    kind: Kind
    site: Table
    sources: dict[str, str]
    """Where to find each file that the plant, controller or combiner names."""
    reloaded: bool = False
    started: float = field(default_factory=time.time)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def enter(self, database: sqlite3.Connection) -> int:
        """Add the run or bring it up to date, and return its id."""
        site = store_file(database, json.dumps(self.site).encode())
        database.execute(
            "INSERT INTO runs (token, kind, started, reloaded, site) VALUES (?,?,?,?,?) "
            "ON CONFLICT (token) DO UPDATE SET site = excluded.site",
            (self.token, self.kind, self.started, self.reloaded, site),
        )
        return number(database, "SELECT id FROM runs WHERE token = ?", self.token)


@dataclass(frozen=True, slots=True)
class Run:
    """A run, as it is read back."""

    id: int
    kind: Kind
    started: float
    """On the wall clock, even if its ticks are in simulated time."""
    reloaded: bool
    """Whether it carries on from the run before without a stop, and so do its totals."""
    clean: bool
    """Whether it ended in good order. One that is still going has not."""
    summary: Summary | None
    site: Table
    """What `describe` gave and, once it has a tick, its view's `limits` and `adds_up`."""

    @property
    def name(self) -> str:
        return str(self.site["name"])

    @property
    def period_s(self) -> float:
        return float(self.site["period_s"])

    @property
    def timezone(self) -> ZoneInfo:
        return ZoneInfo(self.site["timezone"])

    @property
    def action(self) -> Field:
        return _field(self.site["action"])

    def labels(self, vector: str) -> list[str]:
        """Return a name for each value of the `readings`, the `observation` or any action."""
        if vector not in ("readings", "observation"):
            return list(self.action.parts or [self.action.name])
        fields = map(_field, self.site[vector])
        return [f"{f.name}.{part}".rstrip(".") for f in fields for part in f.parts or ("",)]

    def unpacker(self) -> Unpacker:
        """Return what reads its frames, which also has its layouts."""
        readings, observation = (
            Layout([_field(each) for each in self.site[key]]) for key in ("readings", "observation")
        )
        return Unpacker(readings, observation, self.site["action_size"])


def _field(row: list[Any]) -> Field:
    name, unit, description, parts, levels, *_ = *row, ()
    return Field(name, unit, description, tuple(parts), tuple(levels))


def _gist(value: Any) -> Any:
    """Of a list of fields, only names and parts matter."""
    return [(row[0], row[3]) for row in value] if isinstance(value, list) else value


def _as_text(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
