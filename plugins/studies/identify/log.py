"""The steps that a model is fitted to: from a recording, or from exciting a site."""

import os
from array import array
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steadyhand.runtime.cycle import Record
from steadyhand.runtime.episode import simulated_tables
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.site import Site
from steadyhand.runtime.spaces import Layout, Vector

_USUAL_FIELDS = ("state", "output")
_USUAL_TICKS = 4000


@dataclass(frozen=True, slots=True)
class Steps:
    """One row for each pair of ticks in a row. With a delay, the latest inputs end each state."""

    measured: Vector
    inputs: Vector
    following: Vector
    excitation: Vector | None

    def __len__(self) -> int:
        return len(self.inputs)

    def part(self, rows: slice | NDArray[np.bool_]) -> "Steps":
        excitation = None if self.excitation is None else self.excitation[rows]
        return Steps(self.measured[rows], self.inputs[rows], self.following[rows], excitation)


@dataclass(frozen=True, slots=True)
class Question:
    """What to model. `identify` says what each means."""

    fields: Sequence[str]
    inputs: Sequence[str]
    during: str | None
    delay: int


class Log:
    """Takes records in order, and keeps only the numbers that the fit needs."""

    def __init__(self, question: Question, action: Layout, seen: Layout) -> None:
        self.question = question
        self.fields = list(question.fields) or [
            name for name in _USUAL_FIELDS if name in seen.where
        ]
        if not self.fields:
            message = f"name the fields to model. The plant has {', '.join(seen.where)}."
            raise InputError(Problem("--state", message))
        name = action.fields[0].name
        self._measured = _positions(seen, self.fields, "--state")
        driven = [f"{name}.{part}" for part in question.inputs] or [name]
        self._driven = _positions(action, driven, "--input")
        self._gate = _positions(seen, [question.during] if question.during else [], "--while")
        self._inputs: deque[Vector] = deque(maxlen=question.delay + 1)
        """The latest first."""
        self._numbers = array("d")
        self._last: Record | None = None

    def __call__(self, record: Record) -> None:
        last, self._last = self._last, record
        if last is None or record.tick.index != last.tick.index + 1 or last.alarms or record.alarms:
            self._inputs.clear()
            return
        self._inputs.appendleft(record.standing[self._driven])
        before, after = last.observation.vector, record.observation.vector
        if len(self._inputs) <= self.question.delay or not (
            before[self._gate].all() and after[self._gate].all()
        ):
            return
        shakes = (each.extras["excitation"] for each in last.advice if "excitation" in each.extras)
        inputs = list(self._inputs)
        row = [
            *(before[self._measured], *inputs[1:]),
            inputs[0],
            *(after[self._measured], *inputs[:-1]),
            next(shakes, 0 * record.standing)[self._driven],
        ]
        self._numbers.frombytes(np.concatenate(row).tobytes())

    def interrupt(self) -> None:
        self._last = None

    def steps(self) -> Steps:
        driven = len(self._driven)
        sizes = [len(self._measured) + self.question.delay * driven, driven] * 2
        table = np.frombuffer(self._numbers).reshape(-1, sum(sizes))
        measured, inputs, following, excitation = np.hsplit(table, np.cumsum(sizes[:-1]))
        return Steps(measured, inputs, following, excitation if excitation.any() else None)


def _positions(layout: Layout, names: Sequence[str], option: str) -> list[int]:
    try:
        return [index for name in names for index in range(layout.size)[layout.locate(name)]]
    except ValueError as error:
        raise InputError(Problem(option, str(error))) from None


def recorded(path: str | os.PathLike[str], question: Question) -> Log:
    """Runs under `--observe`, and those of a plant unlike the last run's, are left out."""
    with Recording(path) as recording:
        runs = [run for run in recording.runs if run.kind != "observe"]
        if not runs:
            raise InputError(Problem("", "holds no run that acted. Record one.", str(path)))
        last = runs[-1]
        log = Log(question, Layout([last.action]), last.unpacker().observation)
        for run in runs:
            if (run.period_s, run.unpacker().observation.fields) == (
                last.period_s,
                last.unpacker().observation.fields,
            ):
                log.interrupt()
                for frame in recording.frames(run):
                    log(frame)
    return log


def excited(
    site: Site,
    log: Log,
    duration_s: float | None,
    amplitude: float | None,
    *,
    live: bool,
) -> None:
    """Seat the `excitation` advisor, so that the site's limits and its budget both apply."""
    if live and not site.drivers:
        raise InputError(Problem("--live", "the site lists no devices. Add them, or drop this."))
    document = simulated_tables(site)
    section = {
        "use": "excitation",
        "around": document["controller"],
        "parts": [*log.question.inputs],
    }
    document["advisors"] = {"excitation": section | ({"amplitude": amplitude} if amplitude else {})}
    if "budget" in site.combiners:  # probation would bench it: it never gains
        document["combiner"] = {
            **site.combiners["budget"].section,
            "use": "budget",
            "probation": False,
        }
    else:
        document["combiner"] = {"use": "limits-only"}
    with Site(site.path, document).open(real_time=live, record=live) as session:
        session.run(duration_s or _USUAL_TICKS * site.settings.period, log)
