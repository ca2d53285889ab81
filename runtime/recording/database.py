"""A recording's tables, and opening one. docs/recording.md gives the format."""

import hashlib
import sqlite3
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path

from steadyhand.runtime.problems import InputError, Problem

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"StHd")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE files (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, started REAL NOT NULL,
    reloaded INTEGER NOT NULL, site TEXT NOT NULL, clean INTEGER NOT NULL DEFAULT 0, summary TEXT);
CREATE TABLE sources (
    run INTEGER NOT NULL, name TEXT NOT NULL, file TEXT NOT NULL, PRIMARY KEY (run, name));
CREATE TABLE minutes (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, first_serial INTEGER NOT NULL,
    last_serial INTEGER NOT NULL, digest TEXT NOT NULL);
CREATE INDEX minutes_by_run ON minutes (run, first_serial);
CREATE TABLE ticks (
    minute INTEGER NOT NULL, part INTEGER NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (minute, part));
CREATE TABLE events (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, time REAL NOT NULL, tick INTEGER NOT NULL,
    level TEXT NOT NULL, source TEXT NOT NULL, message TEXT NOT NULL);
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY, run INTEGER NOT NULL, minute INTEGER NOT NULL, serial INTEGER NOT NULL,
    wall_time REAL NOT NULL, elapsed_s REAL NOT NULL, unbooked_s REAL,
    state BLOB NOT NULL, arrays BLOB NOT NULL);
CREATE INDEX checkpoints_by_run ON checkpoints (run, serial);
CREATE TABLE memories (
    kind TEXT NOT NULL, advisor TEXT NOT NULL, plugin TEXT NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (kind, advisor, plugin));
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def connect(path: Path, *, write: bool, timeout_s: float = 5.0) -> sqlite3.Connection:
    """Open a recording or, to `write`, make one. Anyone else's database is an `InputError`."""
    # Readers also ask for `rw`: the last to close can then fold the log back into the one file.
    uri = f"{path.absolute().as_uri()}?mode={'rwc' if write else 'rw'}"
    database = sqlite3.connect(uri, timeout=timeout_s, uri=True)
    try:
        empty = not number(database, "SELECT count(*) FROM sqlite_schema")
        if write and empty:
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(_SCHEMA)
        if number(database, "PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(Problem("", "is not a recording. Name another file.", str(path)))
        if (found := number(database, "PRAGMA user_version")) > FORMAT:
            message = f"has format {found}, and this Steadyhand knows {FORMAT}. Upgrade it."
            raise InputError(Problem("", message, str(path)))
        database.execute("PRAGMA synchronous = FULL" if write else "PRAGMA query_only = ON")
    except BaseException:
        database.close()
        raise
    return database


def number(database: sqlite3.Connection, query: str, *arguments: object) -> int:
    """Return the one integer that a query gives, or 0 for none."""
    row = database.execute(query, arguments).fetchone()
    return int(row[0] or 0) if row else 0


def store_file(database: sqlite3.Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()
    if not number(database, "SELECT 1 FROM files WHERE digest = ?", digest):
        database.execute("INSERT INTO files VALUES (?, ?)", (digest, zlib.compress(data)))
    return digest


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def is_damage(error: BaseException) -> bool:
    """Whether the file itself is broken, as against the disk being full, slow or read-only."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    """Rename a damaged recording with its log, and return its new name."""
    names = (path.with_name(f"{path.name}.damaged-{n}") for n in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside
