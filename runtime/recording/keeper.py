"""The loop's side of a recording: taking it over at the start, and sending checkpoints.

A checkpoint is a snapshot of references, taken between ticks. It is encoded and sent a piece at a
time in the slack that follows later ticks, so its size never holds one up.
"""

import errno
import fcntl
import logging
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from steadyhand.runtime.advisors.panel import Memories
from steadyhand.runtime.choices import Choice
from steadyhand.runtime.clock import NS_PER_S, Tick
from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.database import connect, is_damage, is_database
from steadyhand.runtime.recording.restart import Legacy, forfeit, inherit
from steadyhand.runtime.recording.runs import Kind, Opening, describe
from steadyhand.runtime.registry import Offer
from steadyhand.runtime.sinks.outlet import Outlet
from steadyhand.runtime.sitefile import Table
from steadyhand.runtime.state import State, encode

if TYPE_CHECKING:
    from steadyhand.runtime.site import Site

log = logging.getLogger(__name__)

NAME = "recording"
_RECORDER = Offer("sink", NAME, "steadyhand.runtime.recording.recorder:Recorder", "steadyhand")
_CHECKPOINT_TICKS = 600  # a restart plays this many ticks again at most,
_CHECKPOINT_S = 2.0  # or this many seconds of a fast loop
_LONGEST_SLICE_NS = NS_PER_S // 5
_PATIENCE_NS = 5 * NS_PER_S  # at the stop, and in simulated time
_ROOM_BYTES = 2**17  # of backlog, so that ticks never queue far behind a checkpoint
_PIECE_BYTES = 2**16
_MISTAKES = (errno.ENOENT, errno.ENOTDIR, errno.EEXIST, errno.EACCES, errno.ENAMETOOLONG)

Call = tuple[object, ...]


class Keeper:
    _outlet: Outlet

    def __init__(self, site: "Site", path: Path, kind: Kind) -> None:
        self.path = path
        self.begun = False
        self._max_mb = site.recording.max_mb
        self._opening = Opening(kind, describe(site), _sources(site))
        period_s = site.settings.period
        self._interval = max(_CHECKPOINT_TICKS, math.ceil(_CHECKPOINT_S / period_s))
        self._slice_ns = min(round(period_s * NS_PER_S / 2), _LONGEST_SLICE_NS)
        self._due = 0
        self._parcels: dict[object, Iterator[Call]] = {}
        self._sending: Iterator[Call] | None = None
        self._held = ExitStack()

    def take_over(self) -> Legacy:
        """Keep other loops from the recording, and return what it leaves to this run."""
        try:
            used_before = self._lock()
            size = self.path.stat().st_size if self.path.exists() else None
            if size == 0 and used_before:  # as a power cut can leave it
                return forfeit(self.path, "the file has been emptied")
            if not size:
                return self._unless_set_aside(Legacy())
            connect(self.path, write=True, timeout_s=1.0).close()
        except sqlite3.Error as error:
            if not is_damage(error):
                return self._forfeit(error)
        except OSError as error:
            if error.errno in _MISTAKES:
                raise self._refusal(f"cannot be written ({error.strerror})") from None
            return self._forfeit(error)
        return self._unless_set_aside(inherit(self.path, self._opening))

    def recorder(self) -> Choice:
        section = {"path": self.path.absolute(), "max_mb": self._max_mb, "opening": self._opening}
        return Choice(_RECORDER, object, section, None)

    def begin(self, outlet: Outlet) -> bool:
        """Note on the disk that a run has begun. If that fails, a crash will leave no trace."""
        self._outlet, self.begun = outlet, True
        log.info("Recording to %s.", self.path)
        try:
            with closing(connect(self.path, write=True, timeout_s=1.0)) as database, database:
                self._opening.enter(database)
        except sqlite3.Error as error:
            log.warning(
                "%s cannot be written (%s), so the loop starts with an empty balance. "
                "Check the disk.",
                *(self.path, error),
            )
            return False
        return True

    def reload(self, site: "Site", description: Table) -> None:
        """Start a new run, since the site is no longer as it was recorded."""
        opening = Opening(self._opening.kind, description, _sources(site), reloaded=True)
        self._opening, self._sending = opening, None
        self._outlet.call("reloaded", opening)

    def checkpoint(
        self, save: Callable[[], State], serial: int, elapsed_s: float, unbooked_s: float | None
    ) -> None:
        """Queue the state before tick `serial`, in place of any that still waits."""
        self._due = serial + self._interval
        times = (time.time(), elapsed_s, unbooked_s)
        try:
            self._parcels["state"] = _parcel(encode(save()), "checkpoint", serial, *times)
        except Exception:
            log.exception("The state cannot be saved. Control goes on.")

    def is_due(self, serial: int) -> bool:
        return serial >= self._due

    def remember(self, memories: Memories) -> None:
        for key, data in memories.items():
            self._parcels[key] = _parcel(_slices(data), "memory", *key)

    def work(self, tick: Tick) -> None:
        """Use the first half of the tick's slot. In simulated time there is no hurry."""
        if self._parcels or self._sending:
            lockstep = self._opening.kind == "sim"
            self._send(tick.woke_ns + (_PATIENCE_NS if lockstep else self._slice_ns))

    def flush(self) -> None:
        self._send(time.monotonic_ns() + _PATIENCE_NS)

    def close(self) -> None:
        self._held.close()

    def _send(self, deadline_ns: int) -> None:
        """Send one piece if there is room for it, and more while there is time."""
        outlet = self._outlet
        while self._parcels or self._sending:
            if outlet.backlog > _ROOM_BYTES:
                outlet.drain(deadline_ns)
            if outlet.backlog > _ROOM_BYTES:
                return
            self._sending = self._sending or self._parcels.pop(next(iter(self._parcels)))
            if call := next(self._sending, None):
                outlet.call(*call)
                outlet.exchange()  # which also lets a driver's thread have its turn
            else:
                self._sending = None
            if time.monotonic_ns() >= deadline_ns:
                return
        outlet.drain(deadline_ns)

    def _lock(self) -> bool:
        """Return whether a loop has recorded to this path before."""
        if self.path.exists() and not self.path.is_file():
            raise self._refusal("is not an ordinary file")
        lock_path = Path(f"{self.path.resolve()}.lock")
        used_before = lock_path.exists()
        if not used_before and _is_foreign(self.path):  # a slip, rather than damage
            raise self._refusal("is not a recording")
        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock = self._held.enter_context(lock_path.open("ab"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise self._refusal("is in use by another loop, which you may want to stop") from None
        return used_before

    def _unless_set_aside(self, legacy: Legacy) -> Legacy:
        """A run that set a file aside may itself have been killed before it saved anything."""
        blank = legacy.state is None and math.isfinite(legacy.lost_s)
        if blank and Path(f"{self.path}.damaged-1").exists() and self._opening.kind != "sim":
            return forfeit(self.path, "its file was damaged")
        return legacy

    def _refusal(self, why: str) -> InputError:
        return InputError(Problem("", f"{why}. Name another with --record.", str(self.path)))

    def _forfeit(self, error: Exception) -> Legacy:
        return forfeit(self.path, f"it cannot be opened ({error})")


def _is_foreign(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0 and not is_database(path)


def _sources(site: "Site") -> dict[str, str]:
    return {name: str(path.absolute()) for name, path in site.files.items()}


def _slices(data: bytes) -> Iterator[tuple[str, bytes]]:
    return (("", data[at : at + _PIECE_BYTES]) for at in range(0, len(data), _PIECE_BYTES))


def _parcel(pieces: Iterable[tuple[str, bytes]], method: str, *label: object) -> Iterator[Call]:
    count = 0
    try:
        for count, (text, binary) in enumerate(pieces, 1):
            yield "piece", count - 1, text, binary
    except (TypeError, ValueError):
        log.exception("The state cannot be saved. Control goes on.")
    else:
        yield method, count, *label
