"""The cars that come to a simulated garage, and when."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from steadyhand.plugins.plants.garage.plant import Garage
from steadyhand.plugins.plants.garage.records import Charge, RecordsFile
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import NonNegative, Positive, Section
from steadyhand.simulators.garage.arrivals import generate

log = logging.getLogger(__name__)

_GENERATED_START = datetime(2025, 6, 2, 10)  # a Monday, with the morning's cars already in
_PARKED_S = 10 * 365 * 86400


def _moment(value: object) -> datetime:
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            value = None
    if not isinstance(value, date) or not 1971 <= value.year < 2200:
        raise ValueError("give a date, as in 2019-08-03, or a time, as in 2019-08-03T08:00:00.")
    return value if isinstance(value, datetime) else datetime.combine(value, time())


Moment = Annotated[datetime, BeforeValidator(_moment)]


class SimulatorSettings(Section):
    sessions: RecordsFile | None = Field(
        None, description="Real charges to replay, as CSV or ACN-Data's JSON. Default: generated."
    )
    start: Moment | None = Field(
        None,
        description="When the run starts. Default: the first record's day, the start of the "
        "plant's series, or a June Monday.",
    )
    end: Moment | None = Field(None, description="No car comes from this time on.")
    cars: Literal["realistic", "ideal"] = Field(
        "realistic",
        description="Ideal cars draw their pilot at once until full. Realistic ones lag, taper, "
        "have limits of their own and may use one phase.",
    )
    busy: Positive = Field(
        1, ge=0.01, le=20, description="Multiplies the number of generated cars."
    )
    other_load_a: dict[str, NonNegative | tuple[NonNegative, NonNegative, NonNegative]] = Field(
        {}, description="By circuit: load that is not the chargers', on each line or by line."
    )
    other_load_on: str | None = Field(
        None, description="The circuit that carries the plant's `other_load`, evenly on its lines."
    )
    parked: int = Field(
        0,
        ge=0,
        strict=True,
        description="The first this many chargers hold a car that never fills.",
    )


@dataclass(frozen=True, slots=True)
class Visit:
    """A charge on the tick grid, in seconds since the start."""

    port: int
    arrival_s: float
    departure_s: float
    need_kwh: float
    charge: Charge


class Timetable:
    def __init__(
        self, garage: Garage, settings: SimulatorSettings, earliest: float = -math.inf
    ) -> None:
        """Generated cars begin at `earliest` if that is finite: the site's series have begun."""
        self._garage = garage
        self._settings = settings
        self._ports = {name: port for port, name in enumerate(garage.chargers)}
        zone = garage.context.timezone
        self._records = settings.sessions.charges(zone) if settings.sessions else None
        begun = datetime.fromtimestamp(earliest, zone) if math.isfinite(earliest) else None
        start = settings.start or begun or _GENERATED_START
        if self._records and not settings.start:
            start = _moment(datetime.fromtimestamp(self._records[0].arrival, zone).date())
        self.start_time = self._unix(start)
        self._end_time = self._unix(settings.end) if settings.end else math.inf
        if self._end_time <= self.start_time:
            raise InputError(Problem("end", f"is not after the start, {start}. Make it later."))
        if self._records and not any(c.charger in self._ports for c in self._records):
            message = (
                f"names none of this site's chargers, but such as {self._records[0].charger!r}"
            )
            raise InputError(Problem("sessions", f"{message}. Name the chargers as the file does."))
        if self._records and not any(self._in_run(charge) for charge in self._records):
            first, last = (datetime.fromtimestamp(self._records[i].arrival, zone) for i in (0, -1))
            message = f"no car comes then. Give a date from {first:%Y-%m-%d} to {last:%Y-%m-%d}."
            raise InputError(Problem("start", message))

    def visits(self, rng: np.random.Generator, most_kw: Iterable[float]) -> Iterator[Visit]:
        """Yield visits in order of arrival. A run on records starts with the garage empty."""
        period_s, start, parked = (
            self._garage.context.period_s,
            self.start_time,
            self._settings.parked,
        )
        most_kw = list(most_kw)
        for port, name in enumerate(self._garage.chargers[:parked]):
            yield Visit(port, 0, _PARKED_S, math.inf, Charge(name, start, start + _PARKED_S, 0))
        for charge in self._charges(rng) if parked < len(self._ports) else ():
            if charge.arrival >= self._end_time:
                return
            port = self._ports[charge.charger]
            arrival_s = max(0, (charge.arrival - start) // period_s) * period_s
            departure_s = (charge.departure - start) // period_s * period_s
            if departure_s > arrival_s and port >= parked:
                need_kwh = min(
                    charge.delivered_kwh, most_kw[port] * (departure_s - arrival_s) / 3600
                )
                yield Visit(port, arrival_s, departure_s, need_kwh, charge)

    def warn_of_strangers(self) -> None:
        stations = (c.charger for c in self._records or () if self._in_run(c))
        if strangers := Counter(name for name in stations if name not in self._ports):
            assert self._settings.sessions is not None
            listed = ", ".join(f"{name} ({rows} rows)" for name, rows in strangers.most_common(10))
            log.warning(
                "%s: %d rows are left out, since the site lacks their chargers: %s.",
                self._settings.sessions.path,
                strangers.total(),
                listed,
            )

    def _charges(self, rng: np.random.Generator) -> Iterable[Charge]:
        if self._records:
            return (c for c in self._records if self._in_run(c) and c.charger in self._ports)
        garage = self._garage
        return generate(
            garage.chargers, self.start_time, garage.context.timezone, self._settings.busy, rng
        )

    def _in_run(self, charge: Charge) -> bool:
        return self.start_time <= charge.arrival < self._end_time

    def _unix(self, moment: datetime) -> float:
        return moment.replace(tzinfo=moment.tzinfo or self._garage.context.timezone).timestamp()
