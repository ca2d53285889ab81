"""Reads a recording, even one that is being written or whose loop was killed."""

import json
import os
import sqlite3
import zlib
from collections.abc import Container, Iterator
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple, Self

from steadyhand.runtime.problems import InputError, Problem
from steadyhand.runtime.recording.database import connect, number
from steadyhand.runtime.recording.minutes import Minute
from steadyhand.runtime.recording.runs import Kind, Run
from steadyhand.runtime.sinks.contract import Event
from steadyhand.runtime.sinks.frames import Frame, split
from steadyhand.runtime.spaces import Layout
from steadyhand.runtime.state import State, decode

DAMAGE = (sqlite3.DatabaseError, zlib.error, json.JSONDecodeError)


class Checkpoint(NamedTuple):
    id: int
    serial: int
    """That of the frame which follows it."""
    wall_time: float
    elapsed_s: float
    unbooked_s: float | None
    """At a stop in good order, how long control went on after it. Otherwise None."""


class Gap(NamedTuple):
    """A stretch with no ticks, between the times of those on either side."""

    run: int
    start: float
    end: float
    cause: Literal["dropped", "stop", "crash"]
    ticks: int = 0
    """How many were run and dropped."""


class Recording:
    """Use it in a `with` block, which turns any damage that it meets into an `InputError`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(Problem("", "there is no such file. Check the path.", str(path)))
        self._cleanup = ExitStack()
        try:
            self._database = self._cleanup.enter_context(closing(connect(self.path, write=False)))
            site = lru_cache(lambda digest: json.loads(self._file(digest)))
            query = "SELECT id, kind, started, reloaded, clean, summary, site FROM runs ORDER BY id"
            rows = self._database.execute(query).fetchall()
            self.runs = [
                Run(run, kind, at, reloaded > 0, clean > 0, json.loads(totals or "null"), site(key))
                for run, kind, at, reloaded, clean, totals, key in rows
            ]
        except DAMAGE as error:
            self.__exit__(type(error), error, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._cleanup.close()
        if isinstance(error, DAMAGE):
            message = f"is damaged, or is not a recording ({error}). Name another file."
            raise InputError(Problem("", message, str(self.path))) from error

    def minutes(self) -> Iterator[Minute]:
        for run, digest in self._database.execute("SELECT run, digest FROM minutes ORDER BY id"):
            yield Minute(run, **json.loads(digest))

    def latest_minute(self) -> Minute | None:
        """Return the last digest of any of `runs`."""
        query = "SELECT run, digest FROM minutes WHERE run <= ? ORDER BY id DESC LIMIT 1"
        row = self._database.execute(query, (self.runs[-1].id if self.runs else 0,)).fetchone()
        return Minute(row[0], **json.loads(row[1])) if row else None

    def events(self, runs: Container[int] | None = None) -> Iterator[Event]:
        """Yield the events of the runs with these ids, or of all."""
        query = "SELECT run, time, tick, level, source, message FROM events ORDER BY id"
        rows = self._database.execute(query)
        return (Event(*event) for run, *event in rows if runs is None or run in runs)

    def frames(self, run: Run | None = None, first_serial: int = 0) -> Iterator[Frame]:
        """Yield the ticks that are still kept, of one run or of all."""
        for each in [run] if run else self.runs:
            unpack = each.unpacker().unpack
            query = "SELECT id FROM minutes WHERE run = ? AND last_serial >= ? ORDER BY id"
            for (minute,) in self._database.execute(query, (each.id, first_serial)).fetchall():
                for packed in self._packed_frames(minute):
                    if (frame := unpack(packed)).serial >= first_serial:
                        yield frame

    def gaps(self) -> list[Gap]:
        """Return each place where ticks were dropped, or the loop was not running."""
        runs = {run.id: run for run in self.runs}
        query = """
            SELECT earlier.run, later.run, later.first_serial - earlier.last_serial - 1,
                json_extract(earlier.digest, '$.last_time'),
                json_extract(later.digest, '$.first_time')
            FROM minutes earlier JOIN minutes later ON later.id = earlier.id + 1
            WHERE later.run != earlier.run OR later.first_serial != earlier.last_serial + 1
        """
        gaps = []
        for before, run, missing, start, end in self._database.execute(query):
            if run not in runs:  # it began after the recording was opened
                break
            if run != before and not runs[run].reloaded:
                gaps.append(Gap(run, start, end, "stop" if runs[before].clean else "crash"))
            elif missing:
                gaps.append(Gap(run, start, end, "dropped", missing))
        return gaps

    def trimmed_ticks(self) -> int:
        """Return how many ticks have a digest and nothing more, because of the cap on size."""
        query = "SELECT sum(last_serial - first_serial + 1) FROM minutes WHERE id < ?"
        return number(
            self._database, query, number(self._database, "SELECT min(minute) FROM ticks")
        )

    def checkpoints(self, run: Run) -> list[Checkpoint]:
        query = f"SELECT {', '.join(Checkpoint._fields)} FROM checkpoints WHERE run = ? ORDER BY id"
        return list(map(Checkpoint._make, self._database.execute(query, (run.id,))))

    def state(self, checkpoint: Checkpoint, observation: Layout) -> State:
        """Return the checkpoint's state, or None if the recorder has deleted it meanwhile."""
        query = "SELECT state, arrays FROM checkpoints WHERE id = ?"
        if not (row := self._database.execute(query, (checkpoint.id,)).fetchone()):
            return None
        return decode(zlib.decompress(row[0]).decode(), zlib.decompress(row[1]), observation)

    def memories(self, kind: Kind) -> dict[tuple[str, str], bytes]:
        """Return what each advisor last saved, by its name and its plugin's."""
        query = "SELECT advisor, plugin, data FROM memories WHERE kind = ?"
        rows = self._database.execute(query, (kind,))
        return {(advisor, plugin): zlib.decompress(data) for advisor, plugin, data in rows}

    def sources(self, run: Run) -> dict[str, Path]:
        """Return copies of the files that the run's site named. They last until this closes."""
        query = "SELECT name, file FROM sources WHERE run = ?"
        copies = {}
        for name, digest in self._database.execute(query, (run.id,)).fetchall():
            copies[name] = Path(self._cleanup.enter_context(TemporaryDirectory()), Path(name).name)
            copies[name].write_bytes(self._file(digest))
        return copies

    def _packed_frames(self, minute: int) -> Iterator[bytes]:
        stream = zlib.decompressobj()
        query = "SELECT part, crc, data FROM ticks WHERE minute = ? ORDER BY part"
        rows = self._database.execute(query, (minute,)).fetchall()
        for expected, (part, crc, data) in enumerate(rows):
            if (part, crc) != (expected, zlib.crc32(data)):
                raise zlib.error(f"the ticks of minute {minute} fail their checksum")
            yield from split(stream.decompress(data))

    def _file(self, digest: str) -> bytes:
        row = self._database.execute("SELECT data FROM files WHERE digest = ?", (digest,))
        return zlib.decompress((row.fetchone() or [b""])[0])
