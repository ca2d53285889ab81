"""The price of energy: flat, or by season, weekday and time of day."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo

from steadyhand.plugins.files.text import read_text
from steadyhand.plugins.series.series import Series
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.settings import Number, Section, site_file, validate

_LEAP_YEAR = [date(2024, 1, 1) + timedelta(day) for day in range(366)]


def _month_and_day(text: object) -> tuple[int, int]:
    try:
        month, day = map(int, str(text).split("-"))
        date(2024, month, day)
    except ValueError:
        raise ValueError(f'found {text!r}. Write month and day, as in "06-01".') from None
    return month, day


def minute_of_day(text: object) -> int:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", str(text))):
        raise ValueError(f'found {text!r}. Write a time of day, as in "16:30".')
    return 60 * int(match[1]) + int(match[2])


MonthAndDay = Annotated[tuple[int, int], BeforeValidator(_month_and_day)]


class Schedule(Section):
    """The prices on some days of the year."""

    days: Literal["all", "weekdays", "weekends"] = Field("all", description="Which days.")
    season: tuple[MonthAndDay, MonthAndDay] = Field(
        ((1, 1), (12, 31)), description='Its first and last date, as in ["06-01", "09-30"].'
    )
    starting: dict[Annotated[int, BeforeValidator(minute_of_day)], Number] = Field(
        min_length=1, description='The price from each time of day, as in { "07:00" = 0.3 }.'
    )

    def covers(self, month_and_day: tuple[int, int], weekend: bool) -> bool:
        first, last = self.season
        begun, open_still = first <= month_and_day, month_and_day <= last
        in_season = (begun and open_still) if first <= last else (begun or open_still)
        return in_season and self.days != ("weekdays" if weekend else "weekends")


class Schedules(Section):
    price: list[Schedule] = Field(min_length=1, max_length=400)


class Tariff:
    """Exactly one schedule covers each day. Before its first time, its last price holds."""

    def __init__(self, schedules: Sequence[Schedule], *, demand_charge: bool = False) -> None:
        self.has_demand_charge = demand_charge
        prices = [price for schedule in schedules for price in schedule.starting.values()]
        self.lowest, self.highest = min(prices), max(prices)
        self._days: dict[tuple[int, int, bool], tuple[list[int], list[float]]] = {}
        steps = [sorted(schedule.starting.items()) for schedule in schedules]
        tables = [([m for m, _ in step], [p for _, p in step]) for step in steps]
        for day in _LEAP_YEAR:
            for weekend in (False, True):
                found = [
                    i for i, s in enumerate(schedules) if s.covers((day.month, day.day), weekend)
                ]
                if not found and (day.month, day.day) == (2, 29):
                    self._days[2, 29, weekend] = self._days[2, 28, weekend]
                    continue
                if len(found) != 1:
                    when = f"{'weekends' if weekend else 'weekdays'} around {day:%B} {day.day}"
                    raise ValueError(f"{len(found)} schedules cover {when}. Make it exactly one.")
                self._days[day.month, day.day, weekend] = tables[found[0]]
        self._at_minute = lru_cache(maxsize=4096)(self._look_up)

    def at(self, time: float, timezone: ZoneInfo) -> float:
        """Return the price per kWh at a Unix time."""
        return self.lowest if self.lowest == self.highest else self._at_minute(time // 60, timezone)

    def between(self, start: float, end: float, timezone: ZoneInfo) -> Series:
        """Return the prices of whole days, from before one Unix time until after another."""
        day = datetime.fromtimestamp(start, timezone).replace(hour=0, minute=0, second=0)
        edges: list[float] = []
        while not edges or edges[-1] <= end:
            starts, _ = self._days[day.month, day.day, day.weekday() >= 5]
            edges += [(day + timedelta(minutes=m)).timestamp() // 60 * 60 for m in (0, *starts)]
            day += timedelta(days=1)
        changes = np.unique(edges)
        return Series(changes, np.array([self.at(time, timezone) for time in changes[:-1]]))

    def _look_up(self, minute: float, timezone: ZoneInfo) -> float:
        local = datetime.fromtimestamp(60 * minute, timezone)
        starts, prices = self._days[local.month, local.day, local.weekday() >= 5]
        return prices[bisect_right(starts, 60 * local.hour + local.minute) - 1]


def read_tariff(value: object, info: ValidationInfo) -> Tariff:
    if isinstance(value, str):
        return _read_acn_file(site_file(value, info))
    if isinstance(value, list):
        return Tariff(_schedules(value))
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e9:
        return Tariff(_schedules([{"starting": {"0:00": value}}]))
    raise ValueError(f"found {value!r:.60}. Give a number, a list of schedules or a file's name.")


def _schedules(tables: list[Any]) -> list[Schedule]:
    try:
        return validate(Schedules, {"price": tables}, Path()).price
    except InputError as error:
        inside = (
            Problem(p.place.removeprefix("price").lstrip("."), p.message) for p in error.problems
        )
        raise InputError(*inside) from None


def _read_acn_file(path: Path) -> Tariff:
    try:
        entries = json.loads(read_text(path))["schedule"]
        schedules = _schedules([_from_acn(entry) for entry in entries])
        return Tariff(schedules, demand_charge=any(e.get("demand_charge") for e in entries))
    except InputError as error:
        raise InputError(*(p.under("schedule", str(path)) for p in error.problems)) from None
    except KeyError as error:
        message = f"has no {error}. Give a tariff in acnportal's JSON format."
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        message = f"is no tariff in acnportal's JSON format: {error}"
    raise InputError(Problem("", message, str(path)))


def _from_acn(entry: dict[str, Any]) -> dict[str, Any]:
    days = entry["dow_mask"].lower()
    # One published file marks both its "Winter-Weekday" and its "Winter-Weekend" as ALL.
    if days == "all" and (named := re.search("-(weekday|weekend)$", entry.get("id", "").lower())):
        days = f"{named[1]}s"
    if len(entry["times"]) != len(entry["tariffs"]):
        raise ValueError(f"give as many times as tariffs in {entry.get('id', 'each schedule')}.")
    times = ["{}:{:02}".format(*divmod(round(60 * hour), 60)) for hour in entry["times"]]
    return {
        "days": days,
        "season": [entry["effective_start"], entry["effective_end"]],
        "starting": dict(zip(times, entry["tariffs"], strict=True)),
    }
