"""What a run adds up to, in memory that does not grow with its length."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

from steadyhand.runtime.contracts import Outcome
from steadyhand.runtime.cycle import Mode, Record

Summary: TypeAlias = dict[str, Any]
"""The object that `--json` prints."""

_BINS_PER_DOUBLING = 32  # percentiles are within 1.1%
_ADVISABLE = (Mode.ADVISED, Mode.OBSERVE)


class Histogram:
    """Durations, in bins of equal ratio."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, duration_ns: int) -> None:
        self._counts[round(math.log2(duration_ns + 1) * _BINS_PER_DOUBLING)] += 1

    def percentile_us(self, percent: float) -> float:
        left = self._counts.total() * percent / 100
        for index in sorted(self._counts):
            left -= self._counts[index]
            if left <= 0:
                return round((math.exp2(index / _BINS_PER_DOUBLING) - 1) / 1000, 1)
        return 0.0


class Totals:
    """Counts the records of a run."""

    def __init__(self) -> None:
        self._modes = dict.fromkeys(Mode, 0)
        self._followed = 0
        self._altered = 0
        self._first_slot = self._last_slot = -1
        self._lateness = Histogram()
        self._work = Histogram()

    def add(self, record: Record) -> None:
        self._modes[record.mode] += 1
        self._last_slot = record.tick.index
        if self._first_slot < 0:
            self._first_slot = self._last_slot
        if record.advice and record.reason is None and record.mode in _ADVISABLE:
            self._followed += 1
        elif record.advice:
            self._altered += 1
        self._lateness.add(record.tick.lateness_ns)
        self._work.add(record.work_ns)

    def summary(
        self, outcome: Outcome, budget: Mapping[str, float] | None, faults: Mapping[str, int]
    ) -> Summary:
        ticks = sum(self._modes.values())
        return {
            "ticks": ticks,
            "overruns": ticks and self._last_slot - self._first_slot + 1 - ticks,
            "cost": outcome.cost,
            "limit_violations": outcome.limit_violations,
            "budget": budget and dict(budget),
            "advice": {"followed": self._followed, "altered": self._altered, **faults},
            "modes": {mode.value: count for mode, count in self._modes.items()},
            "timing_us": {
                "lateness_p50": self._lateness.percentile_us(50),
                "lateness_p99": self._lateness.percentile_us(99),
                "tick_p50": self._work.percentile_us(50),
                "tick_p99": self._work.percentile_us(99),
            },
            "plant": dict(outcome.figures),
        }
