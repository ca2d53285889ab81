"""Ticks as a data set: what was seen, what was done, what it cost and what came of it."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from steadyhand.plugins.advisors.onnx import clock
from steadyhand.runtime.contracts import Plant, Transition
from steadyhand.runtime.policies import call_optional
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.spaces import Action, Layout

Floats: TypeAlias = NDArray[np.float32]
Step: TypeAlias = tuple[Transition, Action, float]
"""A transition, what the trusted controller proposed for it, and what the run booked."""

_MOST_VALUES = 50_000_000  # of observations, which are then 400 MB, before and after
_MOST_STEPS = 500_000


@dataclass(frozen=True, slots=True)
class Transitions:
    """One row for each step, in order. Names and units are the plant's."""

    observations: Floats
    clocks: Floats
    """The local hour and the weekday."""
    actions: Floats
    """As applied, after the combiner and the limits."""
    trusted: Floats
    costs: Floats
    """The plant's own measure of the step, if it has one. Otherwise what the run booked."""
    next_observations: Floats
    next_clocks: Floats
    timeouts: Floats
    """1 where the next row does not follow on from this one."""

    def __len__(self) -> int:
        return len(self.costs)

    @classmethod
    def of(cls, plant: Plant, steps: Iterable[Step]) -> Self:
        """Past the limit on size, the latest steps are kept."""
        zone = plant.context.timezone
        kept = deque(steps, min(_MOST_STEPS, _MOST_VALUES // plant.observation.size))
        moves = [move for move, _, _ in kept]
        measured = (call_optional(plant, "cost", move) for move in moves)
        columns = (
            [move.before.vector for move in moves],
            [clock(move.before.time, zone) for move in moves],
            [move.applied for move in moves],
            [trusted for _, trusted, _ in kept],
            [step[2] if cost is None else cost for cost, step in zip(measured, kept, strict=True)],
            [move.after.vector for move in moves],
            [clock(move.after.time, zone) for move in moves],
            [*(a.after is not b.before for a, b in pairwise(moves)), True][: len(moves)],
        )
        return cls(*(np.array(column, np.float32) for column in columns))

    @classmethod
    def joined(cls, parts: Iterable["Transitions"]) -> Self:
        columns = ([getattr(part, field.name) for field in fields(cls)] for part in parts)
        return cls(*map(np.concatenate, zip(*columns, strict=True)))


def read_transitions(plant: Plant, *recordings: str | os.PathLike[str]) -> Transitions:
    """Return the steps of recordings of this plant. None spans a gap, a restart or a skipped slot.

    Runs under `--observe` are left out, since their actions never reached the equipment.
    """
    steps = (step for path in recordings for step in _recorded(plant, path))
    if not (found := Transitions.of(plant, steps)):
        message = "holds no two ticks in a row that were acted on. Record a longer run."
        raise InputError(*(Problem("", message, str(path)) for path in recordings))
    return found


def _recorded(plant: Plant, path: str | os.PathLike[str]) -> Iterator[Step]:
    with Recording(path) as recording:
        for run in (run for run in recording.runs if run.kind != "observe"):
            theirs = (run.period_s, _names(run.unpacker().observation))
            if theirs != (plant.context.period_s, _names(plant.observation)):
                message = "is of a plant with other parts, or another period. Name its own site."
                raise InputError(Problem("", message, str(path)))
            for now, then in pairwise(recording.frames(run)):
                if then.tick.index == now.tick.index + 1:
                    move = Transition(now.observation, then.standing, then.observation)
                    yield move, now.trusted, then.cost - now.cost


def _names(layout: Layout) -> list[tuple[str, tuple[str, ...]]]:
    return [(field.name, field.parts) for field in layout.fields]
