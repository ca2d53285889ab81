"""The sink that writes a recording: one transaction a second, and none that the loop waits for."""

import json
import logging
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steadyhand.runtime.recording.database import connect, is_damage, number, set_aside, store_file
from steadyhand.runtime.recording.minutes import Digest
from steadyhand.runtime.recording.runs import Opening
from steadyhand.runtime.recording.trim import trim
from steadyhand.runtime.settings import Section
from steadyhand.runtime.sinks.contract import Event, Sink
from steadyhand.runtime.sinks.frames import Frame
from steadyhand.runtime.summary import Summary

if TYPE_CHECKING:
    from steadyhand.runtime.sinks.worker import Connection

log = logging.getLogger(__name__)

_LEVEL = 3  # of zlib
_BATCHES_PER_CAP = 32  # so that trimming has small enough pieces to delete
_LARGEST_BATCH_BYTES = 8 * 2**20


class Stream:
    """A minute's frames, compressed together: each then costs only what has changed."""

    def __init__(self, digest: Digest) -> None:
        self.digest = digest
        self.id: int | None = None
        self.parts = self.size = 0
        self._zip = zlib.compressobj(_LEVEL)
        self._pending = bytearray()

    def add(self, frame: Frame) -> int:
        """Return how many bytes that adds."""
        self.digest.add(frame)
        self._pending += (data := self._zip.compress(frame.packed))
        self.size += len(data)
        return len(data)

    def write(self, database: sqlite3.Connection, run: int) -> None:
        data = bytes(self._pending) + self._zip.flush(zlib.Z_SYNC_FLUSH)
        self.size += len(data) - len(self._pending)
        self._pending.clear()
        digest = self.digest
        row = (self.id, run, digest.first.serial, digest.last.serial, digest.as_json())
        self.id = database.execute("REPLACE INTO minutes VALUES (?,?,?,?,?)", row).lastrowid
        database.execute(
            "INSERT INTO ticks VALUES (?,?,?,?)", (self.id, self.parts, zlib.crc32(data), data)
        )
        self.parts += 1


class Parcel:
    """A checkpoint or a memory, which comes in pieces."""

    def __init__(self) -> None:
        self.pieces = 0
        self._zips = (zlib.compressobj(_LEVEL), zlib.compressobj(_LEVEL))
        self._parts = (bytearray(), bytearray())

    def add(self, text: str, binary: bytes) -> None:
        self.pieces += 1
        for zip_, part, data in zip(self._zips, self._parts, (text.encode(), binary), strict=True):
            part += zip_.compress(data)

    def finish(self) -> list[bytes]:
        return [bytes(part) + z.flush() for z, part in zip(self._zips, self._parts, strict=True)]


class Recorder(Sink):
    niceness = 0
    """Unlike other sinks, it must not starve behind a busy advisor: a crash would lose more."""
    _run: int | None
    _stream: Stream | None

    class Settings(Section):
        path: Path
        max_mb: int
        opening: Any

    def __init__(self, link: "Connection", settings: Settings) -> None:
        self._link = link
        self._view = link.plant.view()
        self._path = settings.path
        self._cap_bytes = settings.max_mb * 10**6
        self._batch_bytes = min(self._cap_bytes // _BATCHES_PER_CAP, _LARGEST_BATCH_BYTES)
        self._database: sqlite3.Connection | None = None
        self._streams: list[Stream] = []
        """Those with frames that are not yet written."""
        self._events: list[Event] = []
        self._summary: Summary | None = None
        self._parcel = Parcel()
        self._last: Frame | None = None
        self._unwritten = self._unwritten_bytes = 0
        self._failing = False
        self._start(settings.opening)

    def tick(self, frame: Frame) -> None:
        if "limits" not in self._opening.site:
            self._name_limits(frame)
        stream = self._stream
        if not (stream and stream.digest.continues(frame) and stream.size < self._batch_bytes):
            stream = self._stream = Stream(Digest(self._view, frame, self._last))
        if stream not in self._streams[-1:]:
            self._streams.append(stream)
        self._last = frame
        self._unwritten += 1
        self._unwritten_bytes += stream.add(frame)
        if self._unwritten_bytes > self._batch_bytes or len(self._streams) > 8:
            self._commit()

    def event(self, event: Event) -> None:
        self._events.append(event)

    def summary(self, summary: Summary) -> None:
        self._summary = summary
        self._commit()

    def piece(self, index: int, text: str, binary: bytes) -> None:
        if index == 0:
            self._parcel = Parcel()
        self._parcel.add(text, binary)

    def checkpoint(self, pieces: int, serial: int, *times: float | None) -> None:
        """Store the parcel as the state before tick `serial`, unless part of it went missing."""

        def write(database: sqlite3.Connection, run: int) -> None:
            query = "SELECT max(id) FROM minutes WHERE run = ? AND first_serial <= ?"
            minute = number(database, query, run, serial)
            minute = minute or number(database, "SELECT max(id) + 1 FROM minutes")
            row = (run, minute, serial, *times, *self._parcel.finish())
            database.execute("INSERT INTO checkpoints VALUES (NULL,?,?,?,?,?,?,?,?)", row)
            database.execute("UPDATE runs SET clean = ? WHERE id = ?", (times[-1] is not None, run))

        if pieces == self._parcel.pieces:
            self._commit(write)

    def memory(self, pieces: int, advisor: str, plugin: str) -> None:
        """Store the parcel as what an advisor has learnt."""
        if pieces == self._parcel.pieces:
            row = (self._opening.kind, advisor, plugin, self._parcel.finish()[1])
            self._commit(
                lambda base, _: base.execute("REPLACE INTO memories VALUES (?,?,?,?)", row)
            )

    def reloaded(self, opening: Opening) -> None:
        query = "UPDATE runs SET clean = 1 WHERE id = ?"
        self._commit(lambda database, run: database.execute(query, (run,)))
        self._start(opening)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _start(self, opening: Opening) -> None:
        self._opening = opening
        self._run = self._stream = None
        self._sources = {}
        for name, path in opening.sources.items():
            with suppress(OSError):  # a replay then says which file it lacks
                self._sources[name] = Path(path).read_bytes()

    def _name_limits(self, frame: Frame) -> None:
        """Say what a digest's `peak_loads` are shares of, and enter the run again with that."""
        loads = self._view.loads(frame.readings, frame.observation)
        limits = [(load.name, float(load.limit), load.unit) for load in loads]
        self._opening.site.update(limits=limits, adds_up=self._view.adds_up)
        self._run = None

    def _commit(self, also: Callable[[sqlite3.Connection, int], object] | None = None) -> None:
        try:
            with self._database or self._connect() as database:
                run = self._run or self._enter(database)
                self._write(database, run)
                if also:
                    also(database, run)
                trim(database, self._cap_bytes)
        except (sqlite3.Error, OSError) as error:
            self._lose(error)
        else:
            if self._failing:
                log.warning("%s: recording again.", self._path)
            self._run, self._failing = run, False
        self._streams, self._events = [], []
        self._unwritten = self._unwritten_bytes = 0

    def _connect(self) -> sqlite3.Connection:
        database = self._database = connect(self._path, write=True)
        log_pages = min(1000, self._batch_bytes // number(database, "PRAGMA page_size"))
        database.execute(f"PRAGMA wal_autocheckpoint = {log_pages}")
        database.execute("PRAGMA secure_delete = OFF")  # Debian's default writes each page again
        database.execute(f"PRAGMA journal_size_limit = {self._batch_bytes}")
        return database

    def _enter(self, database: sqlite3.Connection) -> int:
        run = self._opening.enter(database)
        for name, data in self._sources.items():
            row = (run, name, store_file(database, data))
            database.execute("INSERT OR IGNORE INTO sources VALUES (?,?,?)", row)
        return run

    def _write(self, database: sqlite3.Connection, run: int) -> None:
        for stream in self._streams:
            stream.write(database, run)
        rows = [(run, *event[:-1], _storable(event.message)) for event in self._events]
        database.executemany("INSERT INTO events VALUES (NULL,?,?,?,?,?,?)", rows)
        if self._summary:
            summary = json.dumps(self._summary, default=float)
            database.execute("UPDATE runs SET summary = ? WHERE id = ?", (summary, run))

    def _lose(self, error: Exception) -> None:
        self._link.lose(self._unwritten)
        self.close()
        self._database = self._run = self._stream = None
        if is_damage(error):
            log.warning("%s is damaged, and is now %s.", self._path, set_aside(self._path).name)
        elif not self._failing:
            log.warning(
                "%s cannot be written (%s). Control goes on, and lost ticks are counted. "
                "Check the disk.",
                *(self._path, error),
            )
        self._failing = True


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
