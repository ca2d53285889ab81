"""A sink shows or forwards what the loop does, and may pass orders back to it.

Each runs in a process of its own. If it falls behind it misses news, and the loop counts that.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from steadyhand.runtime.contracts import Plant
from steadyhand.runtime.desk import Hold
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.summary import Summary


class Event(NamedTuple):
    """One line of the loop's log, with the latest tick at that moment."""

    time: float
    tick: int
    level: str
    """`info`, `warning` or `error`."""
    source: str
    message: str


class Link(Protocol):
    """A sink's side of the loop. Orders may come from any thread, and apply from the next tick.

    A mistaken order raises an `InputError` whose message is fit to show.
    """

    name: str
    """The site's."""
    plant: Plant
    advisors: tuple[str, ...]
    devices: tuple[str, ...]
    observing: bool
    directory: Path
    """The site file's."""

    def hold(self, mode: Hold) -> None:
        """Hold the loop in `trusted` or `safe` mode, or release it with None."""

    def enter(self, values: Mapping[str, float | None], part: str = "") -> None:
        """Supply readings that the plant lists as its inputs. None withdraws one."""


class Sink(Protocol):
    """Built as `Sink(link, settings)` in its own process. Every method is optional.

    The loop imports the class to check its `Settings`, so heavy imports belong in the constructor.
    """

    def tick(self, frame: Frame) -> None:
        return

    def event(self, event: Event) -> None:
        return

    def summary(self, summary: Summary) -> None:
        """Take the run's totals: about once a second, never twice a tick, and at its end."""
        return

    def close(self) -> None:
        """The loop has stopped in good order. Finish within a second."""
        return
