"""The one cycle, wired to a recording in place of equipment and advisors."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from steadyhand.runtime.clock import Tick
from steadyhand.runtime.contracts import Advice
from steadyhand.runtime.cycle import Council, Cycle, Port, Record
from steadyhand.runtime.desk import Desk
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.reader import Recording
from steadyhand.runtime.recording.runs import Run, describe, differences
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.sitefile import Table
from steadyhand.runtime.spaces import Action, Observation, Readings
from steadyhand.runtime.state import State

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

_DECIDING = ("site", "plant", "controller", "combiner")


def site_as_run(recording: Recording, run: Run, changes: Table | None = None) -> "Site":
    """Build the parts of a run's site that decide, from its recorded settings and files.

    Only the advisors' names matter, so their code need not be at hand.
    """
    from steadyhand.runtime.site import Site

    recorded = run.site["document"]
    document = {key: recorded[key] for key in _DECIDING if key in recorded}
    stand_in = {"use": recorded["controller"]["use"]}
    document["advisors"] = dict.fromkeys(recorded.get("advisors", ()), stand_in)
    site = Site(Path(run.site["path"]), document | (changes or {}), recording.sources(run))
    if unlike := differences(run.site, describe(site)):
        message = (
            f"was made by Steadyhand {run.site['steadyhand']}, and its site would now differ in "
            f"{', '.join(unlike)}. Replay it with that version."
        )
        raise InputError(Problem("", message, str(recording.path)))
    return site


@contextmanager
def unlogged() -> Iterator[None]:
    """Keep the past's alarms and changes of mode from being announced again."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)


class Playback(Port, Council):
    """The interlock counts as equipment: what it let through is an input of the next tick."""

    _frame: Frame

    def __init__(self, site: "Site", state: State, *, observing: bool = False) -> None:
        self._desk = Desk(site.plant)
        controller, combiner = site.make_controller(), site.make_combiner()
        self.cycle = Cycle(
            site.plant, self, controller, self, combiner, self._desk, observing=observing
        )
        if state is not None:
            self.cycle.restore(state)

    def play(self, frame: Frame) -> Record:
        self._frame = frame
        for order in frame.orders:
            self._desk.submit(order)
        self.cycle.applied = frame.standing
        return self.cycle.run(frame.tick)

    def read(self, tick: Tick) -> Readings:
        return self._frame.readings

    def write(self, observation: Observation, action: Action) -> Action:
        return self._frame.applied

    def collect(self) -> Sequence[Advice]:
        return self._frame.advice

    def silence(self) -> str:
        return self._frame.reason or ""
