"""A recording as CSV. Numbers keep every digit, and a missing one is an empty cell."""

import csv
import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Literal, TextIO, TypeAlias

from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.runs import Run
from steadyhand.runtime.sinks.frames import Frame

Sheet: TypeAlias = Literal["ticks", "minutes", "events"]
Row: TypeAlias = dict[str, object]

_FIRST = ("run", "tick", "time", "mode", "reason", "hold", "cost", "limit_violations")
_LAST = ("lateness_us", "tick_us", "alarms")
_ACTIONS = ("trusted", "action", "applied")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(path: str | os.PathLike[str], file: TextIO, sheet: Sheet = "ticks") -> int:
    """Write one row for each tick, minute or event to `file`, and return how many."""
    with Recording(path) as recording:
        if sheet == "ticks":
            titles = (title for run in recording.runs for title in _tick_titles(run))
            rows = _ticks(recording)
        else:
            table = _minutes if sheet == "minutes" else _events
            titles, rows = (title for row in table(recording) for title in row), table(recording)
        # What a running loop adds meanwhile may have columns that the header lacks.
        writer = csv.DictWriter(file, dict.fromkeys(titles), extrasaction="ignore")
        writer.writeheader()
        count = 0
        for row in rows:
            writer.writerow(row)
            count += 1
    return count


def _tick_titles(run: Run) -> list[str]:
    budget = (run.summary or {}).get("budget") or ()
    advisors = [f"advice.{name}" for name in run.site["document"].get("advisors", ())]
    vectors = (*_ACTIONS, *advisors, "readings", "observation")
    values = [title for vector in vectors for title in _titles(run, vector)]
    return [*_FIRST, *(f"budget.{name}" for name in budget), *_LAST, *values]


def _titles(run: Run, vector: str) -> list[str]:
    return [f"{vector}.{label}" for label in run.labels(vector)]


def _ticks(recording: Recording) -> Iterator[Row]:
    for run in recording.runs:
        titles: dict[str, list[str]] = {}
        for frame in recording.frames(run):
            row = _scalars(run, frame)
            vectors = {name: getattr(frame, name) for name in _ACTIONS}
            vectors |= {f"advice.{each.advisor}": each.action for each in frame.advice}
            vectors |= {"readings": frame.readings.vector, "observation": frame.observation.vector}
            for name, vector in vectors.items():
                if name not in titles:
                    titles[name] = _titles(run, name)
                pairs = zip(titles[name], vector.tolist(), strict=True)
                row |= {title: value for title, value in pairs if value == value}
            yield row


def _scalars(run: Run, frame: Frame) -> Row:
    tick, alarms = frame.tick, _listed(frame.alarms)
    first = (run.id, tick.index, _moment(tick.time), frame.mode, inert(frame.reason), frame.hold)
    row: Row = dict(zip(_FIRST, (*first, frame.cost, frame.limit_violations), strict=True))
    row |= zip(_LAST, (tick.lateness_ns / 1000, frame.work_ns / 1000, alarms), strict=True)
    return row | _spread("budget", frame.budget)


def _minutes(recording: Recording) -> Iterator[Row]:
    for minute in recording.minutes():
        row: Row = minute._asdict()
        row |= {name: _moment(getattr(minute, name)) for name in ("first_time", "last_time")}
        row |= {"reasons": _listed(minute.reasons), "alarms": _listed(minute.alarms)}
        row["peak_loads"] = max((load for load in minute.peak_loads if load == load), default=None)
        for name in ("modes", "timing_us", "budget"):
            del row[name]
            row |= _spread(name, getattr(minute, name))
        yield row


def _events(recording: Recording) -> Iterator[Row]:
    for event in recording.events():
        texts = {"source": inert(event.source), "message": inert(event.message)}
        yield event._asdict() | texts | {"time": _moment(event.time)}


def _spread(prefix: str, figures: Mapping[str, object] | None) -> Row:
    return {f"{prefix}.{name}": figure for name, figure in (figures or {}).items()}


def _listed(items: Mapping[str, object]) -> str | None:
    return inert("; ".join(f"{name}: {value}" for name, value in items.items()))


def _moment(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="microseconds")


def inert(text: str | None) -> str | None:
    """Keep a spreadsheet from taking a device's name or an advisor's words for a formula."""
    return f"'{text}" if text and text.startswith(_FORMULA_STARTS) else text
