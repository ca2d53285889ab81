"""One pass over a recording's digests. Ticks are decoded only to draw a short recording."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from steadyhand.plugins.studies.report.course import Course, Totals
from steadyhand.runtime.recording.minutes import Digest, Minute
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.runs import Run
from steadyhand.runtime.view import View

_ENOUGH_POINTS = 300
_MOST_TICKS_DECODED = 40_000


@dataclass(slots=True)
class Alarm:
    name: str
    text: str
    first_time: float
    last_time: float = 0.0
    span_s: float = 0.0
    """The length of the digests in which it stood, which is the most that it lasted."""


class Survey:
    """What `runs` add up to, after the Unix time `since`."""

    def __init__(self, recording: Recording, runs: Sequence[Run], since: float) -> None:
        self._recording = recording
        self._runs = {run.id: run for run in runs}
        self._since = since
        self.course = Course()
        self.modes: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.alarms: dict[tuple[str, str], Alarm] = {}
        self.peaks: dict[tuple[str, float, str], float] = {}
        """The highest share of each limit, by its name, rating and unit."""
        self.spans: dict[int, tuple[float, float]] = {}
        """The times of each run's first and last tick."""
        for minute in self._follow(recording.minutes(), self.course):
            self._count(minute, self._runs[minute.run])

    def finest(self) -> Course:
        """Return the course to plot. It lacks loads if it is finer than the digests."""
        ticks = self.modes.total()
        if ticks == len(self.course) or ticks > _MOST_TICKS_DECODED:
            return self.course
        if len(self.course) >= _ENOUGH_POINTS or self._recording.trimmed_ticks():
            return self.course
        finer = Course()
        for _ in self._follow(self._redigest(math.ceil(ticks / _ENOUGH_POINTS)), finer):
            pass
        return finer

    def _follow(self, minutes: Iterable[Minute], course: Course) -> Iterator[Minute]:
        """Add the wanted digests to `course`, and yield them."""
        before: Totals | None = None
        for number, digests in groupby(minutes, lambda minute: minute.run):
            if not (run := self._runs.get(number)):
                continue
            before = before if run.reloaded else None
            for minute in digests:
                after = Totals.of(minute.cost, minute.limit_violations, minute.budget)
                if wanted := minute.last_time > self._since:
                    course.add(minute, after.since(before or self._opening(run, minute) or after))
                    yield minute
                before = after
            if before and wanted and run.clean and (end := run.summary):
                closing = Totals.of(end["cost"], end["limit_violations"], end["budget"])
                course.grow(closing.since(before))
                before = closing

    def _opening(self, run: Run, first: Minute) -> Totals | None:
        """The ledger carries on across a restart, so only the first tick tells where it stood."""
        frame = next(self._recording.frames(run), None)
        if frame and frame.tick.index == first.first_tick:
            fresh = first.first_tick == 0
            cost, violations = (0.0, 0) if fresh else (frame.cost, frame.limit_violations)
            return Totals.of(cost, violations, frame.budget)
        return None

    def _redigest(self, ticks_each: int) -> Iterator[Minute]:
        for number in self.spans:
            frames = self._recording.frames(self._runs[number])
            for _, chunk in groupby(frames, lambda frame: frame.serial // ticks_each):
                first, *rest = chunk
                digest = Digest(View(), first, None)
                for frame in first, *rest:
                    digest.add(frame)
                yield Minute(number, **json.loads(digest.as_json()))

    def _count(self, minute: Minute, run: Run) -> None:
        self.spans[run.id] = self.spans.get(run.id, (minute.first_time,))[0], minute.last_time
        self.modes.update(minute.modes)
        self.reasons.update(minute.reasons)
        for key in minute.alarms.items():
            alarm = self.alarms.setdefault(key, Alarm(*key, minute.first_time))
            alarm.last_time = minute.last_time
            alarm.span_s += minute.ticks * run.period_s
        limits = map(tuple, run.site.get("limits", ()))
        for limit, share in zip(limits, minute.peak_loads, strict=False):
            if share > self.peaks.get(limit, -math.inf):
                self.peaks[limit] = share
