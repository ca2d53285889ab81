"""The latest news from the loop, for any thread to read. The built-in sinks all start from it."""

import time
from typing import Literal

from steadyhand.plugins.sinks.exhibit import Data, Exhibit
from steadyhand.runtime.cycle import Mode
from steadyhand.runtime.sinks.contract import Link, Sink
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.summary import Summary

Health = Literal["starting", "ok", "degraded", "failed", "stalled"]

_SILENT_PERIODS = 2
_GRACE_S = 3.0  # a sink runs at low priority, so news can be late without the loop being so
_TOTALS = ("ticks", "overruns", "advice", "modes", "timing_us", "dropped")


class Board(Sink):
    def __init__(self, link: Link) -> None:
        self.link = link
        self.exhibit = Exhibit(link.plant, link.devices)
        self._patience_s = _SILENT_PERIODS * link.plant.context.period_s + _GRACE_S
        self._frame: Frame | None = None
        self._summary: Summary | None = None
        self._heard_s = 0.0
        self._figures: tuple[Frame, Data] | None = None

    def tick(self, frame: Frame) -> None:
        self._heard_s, self._frame = time.monotonic(), frame

    def summary(self, summary: Summary) -> None:
        self._summary = summary

    def health(self) -> Health:
        if not (self._frame and self._summary):
            return "starting"
        if time.monotonic() - self._heard_s > self._patience_s:
            return "stalled"
        if self._frame.mode is Mode.SAFE and self._frame.hold != "safe":
            return "failed"
        return "degraded" if self.exhibit.alarms(self._frame) else "ok"

    def state(self) -> Data | None:
        """Return everything about the latest tick, or None before the first."""
        frame, summary, figures = self._frame, self._summary, self._figures
        if not (frame and summary):
            return None
        if not (figures and figures[0] is frame):
            figures = self._figures = frame, self.exhibit.figures(frame)
        return {
            "time": frame.tick.time,
            "tick": frame.tick.index,
            "age_s": round(time.monotonic() - self._heard_s, 3),
            "health": self.health(),
            "mode": frame.mode.value,
            "reason": frame.reason,
            "hold": frame.hold,
            "cost": frame.cost,
            "limit_violations": frame.limit_violations,
            "budget": frame.budget,
            **{key: summary[key] for key in _TOTALS},
            **figures[1],
        }
