"""A recording as CSV. Numbers keep every digit, and a missing one is an empty cell."""

import csv
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Literal, TextIO, TypeAlias

import numpy as np

from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.runs import Run
from steadyhand.runtime.sinks.frames import Frame

Sheet: TypeAlias = Literal["ticks", "minutes", "events"]
Row: TypeAlias = dict[str, object]

_FIRST = ("run", "tick", "time", "mode", "reason", "hold", "cost", "limit_violations")
_LAST = ("lateness_us", "tick_us", "alarms")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(path: str | os.PathLike[str], file: TextIO, sheet: Sheet = "ticks") -> int:
    """Write one row for each tick, minute or event to `file`, and return how many."""
    with Recording(path) as recording:
        table = _minutes if sheet == "minutes" else _events
        rows = _ticks(recording) if sheet == "ticks" else _table(recording, table)
        writer = csv.writer(file)
        writer.writerow(next(rows))
        count = 0
        for row in rows:
            writer.writerow(row)
            count += 1
    return count


def _table(
    recording: Recording, rows: Callable[[Recording], Iterator[Row]]
) -> Iterator[Iterable[object]]:
    """What a running loop adds meanwhile may have columns that the header lacks."""
    yield (titles := dict.fromkeys(title for row in rows(recording) for title in row))
    yield from (map(row.get, titles) for row in rows(recording))


def _ticks(recording: Recording) -> Iterator[Iterable[object]]:
    runs = recording.runs
    budget = dict.fromkeys(name for run in runs for name in (run.summary or {}).get("budget") or ())
    titles = dict.fromkeys(t for run in runs for name in _vectors(run) for t in _titles(run, name))
    yield *_FIRST, *(f"budget.{name}" for name in budget), *_LAST, *titles
    columns = {title: column for column, title in enumerate(titles)}
    for run in runs:
        for frame, cells in _numbers(run, recording.frames(run), columns):
            tick, figures = frame.tick, map((frame.budget or {}).get, budget)
            yield [
                *(run.id, tick.index, _moment(tick.time), frame.mode, inert(frame.reason)),
                *(frame.hold, frame.cost, frame.limit_violations, *figures),
                *(tick.lateness_ns / 1000, frame.work_ns / 1000, _listed(frame.alarms), *cells),
            ]


def _numbers(
    run: Run, frames: Iterable[Frame], columns: Mapping[str, int]
) -> Iterator[tuple[Frame, list[str]]]:
    """Yield each frame with its vectors as text. Few values change, and only those are spelt."""
    places = [columns[title] for name in _vectors(run) for title in _titles(run, name)]
    cells, last = [""] * len(columns), np.full(len(places), np.nan)
    unadvised = np.full(len(run.labels("action")), np.nan)
    advisors = list(run.site["document"].get("advisors", ()))
    for frame in frames:
        advice = {each.advisor: each.action for each in frame.advice}
        advised = [advice.get(name, unadvised) for name in advisors]
        seen = frame.readings.vector, frame.observation.vector
        values = np.concatenate([frame.trusted, frame.action, frame.applied, *advised, *seen])
        changed = (values.view(np.int64) != last.view(np.int64)).nonzero()[0]
        for index, value in zip(changed.tolist(), values[changed].tolist(), strict=True):
            cells[places[index]] = repr(value) if value == value else ""
        last = values
        yield frame, cells


def _vectors(run: Run) -> list[str]:
    advice = [f"advice.{name}" for name in run.site["document"].get("advisors", ())]
    return ["trusted", "action", "applied", *advice, "readings", "observation"]


def _titles(run: Run, vector: str) -> list[str]:
    return [f"{vector}.{label}" for label in run.labels(vector)]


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
