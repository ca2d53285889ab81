"""Runs the recorded inputs through today's code, and compares what it decides, bit for bit."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steadyhand.runtime.cycle import Record
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.playback import Playback, site_as_run, unlogged
from steadyhand.runtime.recording.reader import Gap, Recording
from steadyhand.runtime.recording.runs import Run
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.spaces import Vector


@dataclass(frozen=True, slots=True)
class Difference:
    run: int
    tick: int
    time: float
    what: str
    """Such as `action.bay-1`. Of several at one tick, the earliest in the cycle."""
    recorded: float | str | None
    replayed: float | str | None


@dataclass(slots=True)
class Verdict:
    gaps: list[Gap]
    trimmed: int
    """Ticks deleted to keep the recording under its cap."""
    ticks: int = 0
    """Those that came out the same."""
    skipped: int = 0
    """Those that are kept, but come before a checkpoint to start from."""
    difference: Difference | None = None


def replay(path: str | os.PathLike[str], *, from_tick: int = 0) -> Verdict:
    """Replay a recording up to the first tick that differs.

    Args:
        path: The recording.
        from_tick: Leave out earlier ticks, and so start at the first checkpoint from there on.
    """
    with Recording(path) as recording, unlogged():
        verdict = Verdict(recording.gaps(), recording.trimmed_ticks())
        for run in recording.runs:
            for frame, playback in _playable(recording, run, from_tick):
                if playback is None:
                    verdict.skipped += 1
                elif difference := _compare(run, frame, playback):
                    verdict.difference = difference
                    return verdict
                else:
                    verdict.ticks += 1
    if not verdict.ticks:
        message = "holds no tick that follows a checkpoint. Record for longer, or start earlier."
        raise InputError(Problem("", message, str(path)))
    return verdict


def _playable(
    recording: Recording, run: Run, from_tick: int
) -> Iterator[tuple[Frame, Playback | None]]:
    """After a dropped tick, nothing can be played until the next checkpoint."""
    checkpoints = {c.serial: c for c in recording.checkpoints(run) if c.unbooked_s is None}
    site = playback = None
    expected = -1
    for frame in recording.frames(run):
        if frame.tick.index < from_tick:
            continue
        if frame.serial != expected:
            playback = None
        if playback is None and frame.serial in checkpoints:
            site = site or site_as_run(recording, run)
            if state := recording.state(checkpoints[frame.serial], site.plant.observation):
                playback = Playback(site, state, observing=run.kind == "observe")
        expected = frame.serial + 1
        yield frame, playback


def _compare(run: Run, frame: Frame, playback: Playback) -> Difference | None:
    record = playback.play(frame)
    budget = playback.cycle.combiner.budget() or {}
    for what, recorded, replayed in _differences(run, frame, record, dict(budget)):
        return Difference(run.id, frame.tick.index, frame.tick.time, what, recorded, replayed)
    return None


def _differences(
    run: Run, frame: Frame, record: Record, budget: dict[str, float]
) -> Iterator[tuple[str, float | str | None, float | str | None]]:
    vectors = (
        ("observation", frame.observation.vector, record.observation.vector),
        ("trusted", frame.trusted, record.trusted),
        ("action", frame.action, record.action),
    )
    for name, old, new in vectors:
        if old.tobytes() != new.tobytes():
            labels = run.labels(name)
            at = _first_unlike(old, new)
            yield f"{name}.{labels[at]}", float(old[at]), float(new[at])
    if frame.mode != record.mode:
        yield "mode", frame.mode, record.mode
    for name, figure in (frame.budget or {}).items():
        if name in budget and repr(figure) != repr(float(budget[name])):
            yield f"budget.{name}", figure, budget[name]


def _first_unlike(old: Vector, new: Vector) -> int:
    return int(np.flatnonzero(old.view(np.int64) != np.asarray(new, float).view(np.int64))[0])
