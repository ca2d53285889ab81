"""Finds where the last run left off: its last checkpoint, and the recorded ticks played on top.

Nothing on the disk can say when a crash came, since the disk may have stalled first. So all the
time since the last recorded tick counts as lost.
"""

import logging
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from steadyhand.runtime.advisors.panel import Memories
from steadyhand.runtime.problems import InputError
from steadyhand.runtime.recording.database import is_damage, set_aside
from steadyhand.runtime.recording.playback import Playback, site_as_run, unlogged
from steadyhand.runtime.recording.reader import Checkpoint, Recording
from steadyhand.runtime.recording.runs import Opening, Run, differences
from steadyhand.runtime.state import State

log = logging.getLogger(__name__)

_LEAST_LOST_S = 2.0  # whatever a clock that was set back may say


@dataclass(frozen=True, slots=True)
class Legacy:
    """What earlier runs leave to this one."""

    state: State = None
    lost_s: float = 0.0
    """How long the loop may have gone on after `state`. Infinite if the state itself is lost."""
    age_s: float = 0.0
    memories: Memories = field(default_factory=dict)


def inherit(path: Path, opening: Opening) -> Legacy:
    """Return the legacy, which is a loss if the recording is damaged or another site's."""
    try:
        with Recording(path) as recording:
            return _read(recording, opening)
    except Exception as error:
        cause = error.__cause__ or error
        if is_damage(cause):
            return forfeit(path, f"the file is damaged, and is now {set_aside(path).name}")
        return forfeit(path, f"it cannot be read ({cause})")


def forfeit(path: Path, why: str) -> Legacy:
    log.warning(
        "%s: the saved state is set aside: %s. Starting in trusted mode with an empty balance.",
        *(path, why),
    )
    return Legacy(lost_s=math.inf)


def _read(recording: Recording, opening: Opening) -> Legacy:
    runs = [run for run in recording.runs if run.kind == opening.kind]
    if not runs or opening.kind == "sim":
        return Legacy()
    for run in reversed(runs):
        if unlike := differences(run.site, opening.site):
            why = f"it is from another site, {run.name!r}, which differs in {', '.join(unlike)}"
            return forfeit(recording.path, why)
        if checkpoints := recording.checkpoints(run):
            break
    else:
        return Legacy(lost_s=_since(runs[0].started))
    checkpoint = checkpoints[-1]
    state, wall_time = _play_on(recording, run, checkpoint)
    if checkpoint.unbooked_s is not None and run is runs[-1]:
        lost_s = checkpoint.unbooked_s
        log.info("Carrying on from the state in %s.", recording.path)
    else:
        lost_s = _since(wall_time)
        log.warning(
            "The last run did not stop in good order. Carrying on from the state in %s; the ledger "
            "pays the worst case for the %.0f s since then.",
            *(recording.path, lost_s),
        )
    return Legacy(state, lost_s, max(0, time.time() - wall_time), recording.memories(run.kind))


def _play_on(recording: Recording, run: Run, checkpoint: Checkpoint) -> tuple[State, float]:
    """Return the latest state that can be had, and its time on the wall clock."""
    state = recording.state(checkpoint, run.unpacker().observation)
    if checkpoint.unbooked_s is not None:
        return state, checkpoint.wall_time
    elapsed_s = checkpoint.elapsed_s
    try:
        with unlogged():
            playback = Playback(site_as_run(recording, run), state)
            frames = recording.frames(run, checkpoint.serial)
            for serial, frame in enumerate(frames, checkpoint.serial):
                if frame.serial != serial:
                    break
                playback.play(frame)
                elapsed_s = frame.tick.elapsed_s
    except InputError:  # its controller or a file is gone, so those ticks count as lost
        return state, checkpoint.wall_time
    return playback.cycle.save(), checkpoint.wall_time + elapsed_s - checkpoint.elapsed_s


def _since(wall_time: float) -> float:
    return max(_LEAST_LOST_S, time.time() - wall_time)
