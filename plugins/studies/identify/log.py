"""The steps that a model is fitted to: from a recording, or from exciting a site."""

import os
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
    """One row for each pair of ticks in a row."""

    measured: Vector
    inputs: Vector
    following: Vector
    excitation: Vector | None

    def __len__(self) -> int:
        return len(self.inputs)

    def part(self, rows: slice) -> "Steps":
        excitation = None if self.excitation is None else self.excitation[rows]
        return Steps(self.measured[rows], self.inputs[rows], self.following[rows], excitation)


class Log:
    """Takes records in order, and keeps only the numbers that the fit needs."""

    def __init__(
        self, fields: Sequence[str], drives: Sequence[str], action: Layout, seen: Layout
    ) -> None:
        self.fields = list(fields) or [name for name in _USUAL_FIELDS if name in seen.where]
        if not self.fields:
            message = f"name the fields to model. The plant has {', '.join(seen.where)}."
            raise InputError(Problem("--state", message))
        name = action.fields[0].name
        self._measured = _positions(seen, self.fields, "--state")
        self.driven = _positions(action, [f"{name}.{part}" for part in drives] or [name], "--input")
        self._numbers = array("d")
        self._last: Record | None = None

    def __call__(self, record: Record) -> None:
        last, self._last = self._last, record
        if last is None or record.tick.index != last.tick.index + 1 or last.alarms or record.alarms:
            return
        shakes = (each.extras["excitation"] for each in last.advice if "excitation" in each.extras)
        row = [
            last.observation.vector[self._measured],
            record.standing[self.driven],
            record.observation.vector[self._measured],
            next(shakes, 0 * record.standing)[self.driven],
        ]
        self._numbers.frombytes(np.concatenate(row).tobytes())

    def interrupt(self) -> None:
        self._last = None

    def steps(self) -> Steps:
        sizes = [len(self._measured), len(self.driven)] * 2
        table = np.frombuffer(self._numbers).reshape(-1, sum(sizes))
        measured, inputs, following, excitation = np.hsplit(table, np.cumsum(sizes[:-1]))
        return Steps(measured, inputs, following, excitation if excitation.any() else None)


def _positions(layout: Layout, names: Sequence[str], option: str) -> list[int]:
    try:
        return [index for name in names for index in range(layout.size)[layout.locate(name)]]
    except ValueError as error:
        raise InputError(Problem(option, str(error))) from None


def recorded(path: str | os.PathLike[str], fields: Sequence[str], drives: Sequence[str]) -> Log:
    """Runs under `--observe`, and those of a plant unlike the last run's, are left out."""
    with Recording(path) as recording:
        runs = [run for run in recording.runs if run.kind != "observe"]
        if not runs:
            raise InputError(Problem("", "holds no run that acted. Record one.", str(path)))
        last = runs[-1]
        log = Log(fields, drives, Layout([last.action]), last.unpacker().observation)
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
    document = simulated_tables(site)
    section = {"use": "excitation", "around": document["controller"]}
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
