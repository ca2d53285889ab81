"""Digests of a minute of ticks each. A report reads these alone, and they outlast the ticks."""

import json
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from steadyhand.runtime.contracts import Outcome
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.summary import Totals
from steadyhand.runtime.view import View

_MOST_REASONS = 16
_MOST_ALARMS = 64


class Minute(NamedTuple):
    """Ticks without a gap, from at most a minute. With a longer period, that is one tick."""

    run: int
    first_tick: int
    last_tick: int
    first_time: float
    last_time: float
    ticks: int
    overruns: int
    followed: int
    altered: int
    modes: dict[str, int]
    reasons: dict[str, int]
    alarms: dict[str, str]
    """Each that stood at some tick."""
    timing_us: dict[str, float]
    """As in the summary, with `lateness_max` and `tick_max`."""
    cost: float
    limit_violations: int
    budget: dict[str, float] | None
    """These three as they stood after its last tick."""
    lowest_balance: float | None
    peak_loads: list[float]
    """As shares, in the order of the view's loads. NaN if never known."""
    trusted: float
    advised: float | None
    applied: float
    """These three are summed over the action's parts, and averaged over ticks."""


class Digest:
    """A minute in the making."""

    def __init__(self, view: View, first: Frame, previous: Frame | None) -> None:
        self.first = self.last = first
        self._view = view
        self._before = previous or first
        self._totals = Totals()
        self._reasons: Counter[str] = Counter()
        self._alarms: dict[str, str] = {}
        self._lateness_ns = self._work_ns = self._advised_ticks = 0
        self._lowest_balance = math.inf
        self._peaks = np.array(np.nan)
        self._trusted, self._advised, self._applied = np.zeros((3, first.action.size))

    def continues(self, frame: Frame) -> bool:
        young = frame.tick.elapsed_s - self.first.tick.elapsed_s < 60
        return young and frame.serial == self.last.serial + 1

    def add(self, frame: Frame) -> None:
        self.last = frame
        self._totals.add(frame)
        if frame.reason and (frame.reason in self._reasons or len(self._reasons) < _MOST_REASONS):
            self._reasons[frame.reason] += 1
        if len(self._alarms) < _MOST_ALARMS:
            self._alarms.update(frame.alarms)
        self._lateness_ns = max(self._lateness_ns, frame.tick.lateness_ns)
        self._work_ns = max(self._work_ns, frame.work_ns)
        if frame.budget:
            self._lowest_balance = min(self._lowest_balance, frame.budget.get("balance", math.inf))
        if loads := self._view.loads(frame.readings, frame.observation):
            shares = [load.value / load.limit if load.limit else math.nan for load in loads]
            self._peaks = np.fmax(self._peaks, shares)
        self._trusted += frame.trusted
        self._applied += frame.applied
        if frame.advice:
            self._advised += frame.advice[0].action
            self._advised_ticks += 1

    def as_json(self) -> str:
        first, last, before = self.first, self.last, self._before
        counts = self._totals.summary(Outcome(0, 0, {}), None, {})
        ticks, advised = counts["ticks"], self._advised_ticks
        longest = {"lateness_max": self._lateness_ns / 1000, "tick_max": self._work_ns / 1000}
        minute = Minute(
            *(0, first.tick.index, last.tick.index, first.tick.time, last.tick.time, ticks),
            overruns=(last.tick.index - before.tick.index) - (last.serial - before.serial),
            followed=counts["advice"]["followed"],
            altered=counts["advice"]["altered"],
            modes={mode: count for mode, count in counts["modes"].items() if count},
            reasons=self._reasons,
            alarms=self._alarms,
            timing_us=counts["timing_us"] | longest,
            cost=last.cost,
            limit_violations=last.limit_violations,
            budget=dict(last.budget) if last.budget else None,
            lowest_balance=None if self._lowest_balance == math.inf else self._lowest_balance,
            peak_loads=self._peaks.round(4).tolist() if self._peaks.ndim else [],
            trusted=float(self._trusted.sum()) / ticks,
            advised=float(self._advised.sum()) / advised if advised else None,
            applied=float(self._applied.sum()) / ticks,
        )
        fields = minute._asdict()
        del fields["run"]  # it has a column
        return json.dumps(fields, separators=(",", ":"))
