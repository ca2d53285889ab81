"""Records of past charges: ACN-Data's JSON, and CSV as SustainGym or a spreadsheet saves it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import PlainValidator, ValidationInfo

from steadyhand.plugins.files.cells import Columns, Moment
from steadyhand.plugins.files.table import read_table
from steadyhand.plugins.files.text import read_text
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import site_file

_REQUIRED = {
    "arrival": ("arrival", "connectionTime"),
    "departure": ("departure", "disconnectTime"),
    "delivered": ("delivered_energy (kWh)", "delivered_energy", "delivered_kwh", "kWhDelivered"),
    "station": ("station_id", "spaceID", "charger"),
}
_OPTIONAL = {
    "requested": ("requested_energy (kWh)", "requested_energy", "requested_kwh", "kWhRequested"),
    "stated_departure": ("estimated_departure", "requestedDeparture"),
    "claimed": ("claimed",),
}
_MOST_KWH = 2000


@dataclass(frozen=True, slots=True)
class Charge:
    """One car's visit. Times are Unix times."""

    charger: str
    arrival: float
    departure: float
    delivered_kwh: float
    stated_departure: float | None = None
    requested_kwh: float | None = None


class Records:
    """A file of charges, already checked. Times with no offset await the site's zone."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = read_text(path)
        if text.lstrip()[:1] in ("{", "["):
            columns = _json_columns(path, text)
        else:
            columns = read_table(path, text, _REQUIRED, _OPTIONAL)
        self._stations = columns.texts("station")
        self._arrivals, self._departures, self._stated = columns.moments(
            ["arrival", "departure"], optional=["stated_departure"]
        )
        self._delivered = columns.numbers("delivered", 0, _MOST_KWH)
        self._requested = columns.numbers("requested", 0, _MOST_KWH, optional=True)
        self._claimed = columns.flags("claimed", default=True)
        utc = ZoneInfo("UTC")
        for row, (came, left) in enumerate(zip(self._arrivals, self._departures, strict=True)):
            if came and left and _unix(left, utc) < _unix(came, utc):
                columns.complain(row, "departure", "is before the arrival. Correct one of them")
        columns.raise_any()

    def charges(self, timezone: ZoneInfo) -> list[Charge]:
        """Return the charges in order of arrival."""
        charges = []
        for row, station in enumerate(self._stations):
            came, left, stated = self._arrivals[row], self._departures[row], self._stated[row]
            delivered_kwh, requested_kwh = self._delivered[row], self._requested[row]
            assert came and left and delivered_kwh is not None  # noqa: PT018
            # Where no driver claimed the session, the stated fields are copies of the future.
            claimed = self._claimed[row]
            charges.append(
                Charge(
                    station,
                    _unix(came, timezone),
                    _unix(left, timezone),
                    delivered_kwh,
                    _unix(stated, timezone) if stated and claimed else None,
                    requested_kwh if claimed else None,
                )
            )
        return sorted(charges, key=lambda charge: (charge.arrival, charge.charger))


def _read(value: object, info: ValidationInfo) -> Records:
    if not isinstance(value, str | Path):
        raise ValueError(f"found {value!r:.60}. Give a file's name, in quotes.")
    return Records(site_file(value, info))


RecordsFile = Annotated[Records, PlainValidator(_read)]


def _unix(moment: Moment, timezone: ZoneInfo) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone)).timestamp()


def _json_columns(path: Path, text: str) -> Columns:
    try:
        document = json.loads(text)
        items = document["_items"] if isinstance(document, dict) else document
        # A driver can revise the request while charging. Only the first was known on arrival.
        rows: list[dict[str, Any]] = [(item.get("userInputs") or [{}])[0] | item for item in items]
    except json.JSONDecodeError as error:
        problem = Problem(f"line {error.lineno}", f"is not valid JSON ({error.msg}). Mend it.")
        raise InputError(problem.under("", str(path))) from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        message = 'is not ACN-Data: give a list of sessions, by itself or under "_items".'
        raise InputError(Problem("", message, str(path))) from None
    cells, titles = {}, {}
    for name, keys in (_REQUIRED | _OPTIONAL).items():
        titles[name] = next((key for key in keys if any(key in row for row in rows)), keys[-1])
        cells[name] = ["" if (v := row.get(titles[name])) is None else str(v) for row in rows]
    return Columns(path, cells, titles, "session", range(1, len(rows) + 1))
