"""Keeps the periods that a policy is trained on apart from those that it is reported on."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import product
from pathlib import Path

from steadyhand.plugins.studies.periods import Period
from steadyhand.runtime.episode import with_learner
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.site import Site

_DAY_S, _USUAL_S, _USUAL_TICKS = 86400, 28 * 86400, 10_000
_TRAINING_SHARE = 0.75

Span = tuple[float, float]
"""From one Unix time to another."""


def split(
    site: Site,
    train_on: Sequence[Period],
    test_on: Sequence[Period],
    duration_s: float | None,
    recordings: Sequence[Path],
) -> tuple[Sequence[Period], Sequence[Period]]:
    """Return both, filled in. Where the simulator has no calendar, seeds alone keep them apart."""
    simulator = site.make_simulator()
    if "start" not in getattr(getattr(simulator, "Settings", None), "model_fields", ()):
        whole = [Period(duration_s=duration_s)]
        return train_on or whole, test_on or whole
    usual_s = max(simulator.duration_s, min(_USUAL_S, _USUAL_TICKS * site.settings.period))
    whole_s = duration_s or usual_s
    unit_s = _DAY_S if whole_s >= 2 * _DAY_S else site.settings.period
    training_s = max(1, _TRAINING_SHARE * whole_s // unit_s) * unit_s
    test_s = max(whole_s - training_s, unit_s)
    train_on = [_lasting(each, training_s) for each in train_on or [Period()]]
    seen = [*map(_recorded, recordings)] or [_span(site, period) for period in train_on]
    if not test_on:
        after = datetime.fromtimestamp(max(end for _, end in seen), site.settings.timezone)
        start = after if after.fold else after.replace(tzinfo=None)
        clear = not any(_overlap(_span(site, Period(None, test_s)), span) for span in seen)
        test_on = [Period() if clear and recordings else Period(start, None, train_on[-1].settings)]
    test_on = [_lasting(period, test_s) for period in test_on]
    for tested, trained in product([_span(site, period) for period in test_on], seen):
        if _overlap(tested, trained):
            first, last = (datetime.fromtimestamp(t, site.settings.timezone) for t in trained)
            during = f"from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"
            raise InputError(
                Problem("--test-on", f"overlaps training, {during}. Move one of them.")
            )
    return train_on, test_on


def _lasting(period: Period, default_s: float) -> Period:
    return replace(period, duration_s=period.duration_s or default_s)


def _span(site: Site, period: Period) -> Span:
    """This also finds any mistake in the period, before time is spent on training."""
    start = with_learner(site, period.overrides, combiner=False).make_simulator().start_time
    return start, start + (period.duration_s or 0)


def _recorded(path: Path) -> Span:
    with Recording(path) as recording:
        times = [time for each in recording.minutes() for time in (each.first_time, each.last_time)]
        period_s = max((run.period_s for run in recording.runs), default=0)
    return min(times, default=0), max(times, default=0) + period_s


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
