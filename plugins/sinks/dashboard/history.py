"""The recent past at three scales, in a fixed amount of memory."""

import math
import threading
from collections import deque

import numpy as np

from steadyhand.plugins.pages.charts import Chart, series, worth_drawing
from steadyhand.plugins.sinks.exhibit import Data, Exhibit, actions_of
from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.spaces import Vector

_POINTS = 600
_STEPS_S = (0.02, 6.0, 144.0)  # 12 s, an hour and a day; a step is never under one tick
_MOST_FIELD_CHARTS = 4
_MOST_PARTS = 200  # each takes 86 kB


class Track:
    """Each point is the mean of its rows, except for the last value, which keeps its peak."""

    def __init__(self, ticks_per_point: int) -> None:
        self.ticks_per_point = ticks_per_point
        self._points: deque[tuple[float, Vector, Vector]] = deque(maxlen=_POINTS)
        self._slot = -1

    def add(self, tick: int, time: float, row: Vector) -> None:
        if (slot := tick // self.ticks_per_point) != self._slot:
            self._slot = slot
            self._points.append((time, np.zeros_like(row), np.zeros_like(row)))
        _, total, count = self._points[-1]
        known = np.isfinite(row)
        np.add(total[:-1], row[:-1], out=total[:-1], where=known[:-1])
        count[:-1] += known[:-1]
        if known[-1]:
            total[-1], count[-1] = max(total[-1], row[-1]), 1

    def read(self) -> tuple[list[float], Vector]:
        times, totals, counts = zip(*self._points, strict=True)
        with np.errstate(invalid="ignore"):
            return [round(time, 3) for time in times], np.array(totals) / np.array(counts)


class History:
    def __init__(self, plant: Plant, exhibit: Exhibit) -> None:
        self._action = plant.action
        self._exhibit = exhibit
        self.parts = exhibit.commanded[:_MOST_PARTS]
        """Those that can be plotted alone. The sum is of all."""
        self._fields = exhibit.whole_site[:_MOST_FIELD_CHARTS]
        period_s = plant.context.period_s
        strides = sorted({max(1, round(step_s / period_s)) for step_s in _STEPS_S})
        self._tracks = [Track(stride) for stride in strides]
        self.spans_s = [_POINTS * stride * period_s for stride in strides]
        self._due = 0
        self._lock = threading.Lock()

    def add(self, frame: Frame) -> None:
        if (tick := frame.tick.index) < self._due:
            return
        stride = self._tracks[0].ticks_per_point
        self._due = (tick // stride + 1) * stride
        loads = self._exhibit.view.loads(frame.readings, frame.observation)
        # Wild advice would flatten the other lines.
        actions = actions_of(frame).clip(self._action.low, self._action.high)
        row = np.concatenate(
            [
                np.column_stack([actions[:, : len(self.parts)], actions.sum(axis=1)]).ravel(),
                *(self._exhibit.values(field, frame) for field in self._fields),
                [(frame.budget or {}).get("balance", math.nan)],
                [np.fmax.reduce([math.nan, *(x.value / x.limit for x in loads if x.limit)])],
            ]
        )
        with self._lock:
            for track in self._tracks:
                track.add(tick, frame.tick.time, row)

    def charts(self, span: int, part: int | None) -> Data:
        """Return the charts over one of `spans_s`, with the action of one part or of all."""
        with self._lock:
            times, rows = self._tracks[span].read()
        end = 3 * (len(self.parts) + 1)
        actions = rows[:, :end].reshape(len(rows), 3, -1)
        trusted, advised, applied = actions[..., -1 if part is None else part].T
        *values, balance, load = rows[:, end:].T
        proposals = [series("Trusted", trusted, "trusted"), series("Advised", advised, "advised")]
        charts = [
            Chart("Action", self._action.field.unit, [*proposals, series("Applied", applied)]),
            Chart("Highest load", "% of its limit", [series("Load", 100 * load)], limit=100),
            Chart("Balance", "", [series("Balance", balance, "good")]),
            *(
                Chart(self._exhibit.labels[field.name], field.unit, [series("Value", column)])
                for field, column in zip(self._fields, values, strict=True)
            ),
        ]
        return {"time": times, "charts": worth_drawing(charts)}
