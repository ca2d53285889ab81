"""One run of a study: what it is given, and what comes of it."""

import json
import logging
import math
from dataclasses import asdict, dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Self

import numpy as np

from steadyhand.runtime.cycle import Record
from steadyhand.runtime.problems import InputError
from steadyhand.runtime.site import Site
from steadyhand.runtime.sitefile import Table
from steadyhand.runtime.summary import Summary

_COURSE_POINTS = 100
_KEPT_WARNINGS = 3


@dataclass(frozen=True, slots=True)
class Job:
    path: Path
    document: Table
    duration_s: float | None
    hindsight: bool = False


@dataclass(frozen=True, slots=True)
class Result:
    """With no `summary` and no `failure`, the simulator knows no hindsight optimum."""

    summary: Summary | None = None
    duration_s: float = 0.0
    course: list[float] = field(default_factory=list)
    """The cost so far, at even steps from the start to the end."""
    warnings: list[str] = field(default_factory=list)
    failure: str = ""
    bad_input: bool = False

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=np.generic.item)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls(**json.loads(text))


class Warnings(BufferingHandler):
    """Keeps the first few."""

    def flush(self) -> None:
        del self.buffer[self.capacity :]


def attempt(job: Job) -> Result:
    warnings = Warnings(_KEPT_WARNINGS)
    logging.getLogger("steadyhand").handlers = [warnings]
    try:
        site = Site(job.path, job.document)
        return (_foresee if job.hindsight else _simulate)(site, job, warnings)
    except InputError as error:
        return Result(failure=str(error), bad_input=True)
    except Exception as error:
        return Result(failure=repr(error))


def _foresee(site: Site, job: Job, warnings: Warnings) -> Result:
    simulator = site.make_simulator()
    duration_s = job.duration_s or simulator.duration_s
    cost = simulator.hindsight(duration_s)
    if cost is None:
        return Result(None, duration_s, warnings=_said(warnings))
    return Result({"cost": cost}, duration_s)


def _simulate(site: Site, job: Job, warnings: Warnings) -> Result:
    with site.open() as session:
        simulator, course = session.simulator, []
        assert simulator is not None
        duration_s = job.duration_s or simulator.duration_s
        stride = math.ceil(duration_s / site.settings.period / _COURSE_POINTS)

        def note(record: Record) -> None:
            if record.tick.index % stride == 0:
                course.append(simulator.outcome().cost)

        summary = session.run(duration_s, note)
    said = _said(warnings)
    advice = summary["advice"]
    if site.advisors and not advice["followed"] + advice["altered"]:
        return Result(failure=f"no usable advice came. {' '.join(said)}")
    if summary["modes"]["safe"] == summary["ticks"]:
        return Result(failure=f"it never left safe mode. {' '.join(said)}")
    if not math.isfinite(summary["cost"]):
        return Result(failure="its cost is not finite: the loop is unstable.")
    return Result(summary, duration_s, [*course, summary["cost"]], said)


def _said(warnings: Warnings) -> list[str]:
    return [_gist(each.getMessage()) for each in warnings.buffer]


def _gist(message: str) -> str:
    """Of a traceback, keep the first line and the last."""
    lines = message.splitlines()
    return " ".join(lines[:1] + lines[1:][-1:])
