"""Keeps a recording under its cap. Ticks go first; digests and events have a share of their own."""

import sqlite3

from steadyhand.runtime.recording.database import number

_MOST_SPARE_BYTES = 50 * 10**6  # for the log, and for what comes before the next trim
_SHARES = {"minutes": ("digest", 1 / 5), "events": ("message", 1 / 10)}
_ROW_BYTES = 60
_LATEST_OF_EACH_KIND = "SELECT max(c.id) FROM checkpoints c JOIN runs r ON r.id = run GROUP BY kind"


def trim(database: sqlite3.Connection, cap_bytes: int) -> None:
    """Delete the oldest data until the rest fits. The state that a restart needs always stays."""
    full_bytes = cap_bytes - min(cap_bytes // 3, _MOST_SPARE_BYTES)
    if _used_bytes(database) <= full_bytes:
        return
    for table, (text, share) in _SHARES.items():
        latest = f"SELECT {text} FROM {table} ORDER BY id DESC LIMIT 100"
        row_bytes = _ROW_BYTES + number(database, f"SELECT avg(length({text})) FROM ({latest})")
        newest = number(database, f"SELECT max(id) FROM {table}")
        kept = max(1, int(share * cap_bytes / row_bytes))
        database.execute(f"DELETE FROM {table} WHERE id <= ?", (newest - kept,))
    _delete_before(database, number(database, "SELECT min(id) FROM minutes"))
    newest = number(database, "SELECT max(id) FROM minutes")
    while _used_bytes(database) > full_bytes:
        oldest = number(database, "SELECT min(minute) FROM ticks") or newest
        _delete_before(database, min(oldest + 1, newest))
        if oldest == newest:
            break
    _delete_unused(database)
    if _bytes(database, "page_count") > cap_bytes:  # the cap has been lowered
        database.execute("PRAGMA incremental_vacuum").fetchall()


def _delete_before(database: sqlite3.Connection, minute: int) -> None:
    database.execute("DELETE FROM ticks WHERE minute < ?", (minute,))
    database.execute(
        "DELETE FROM checkpoints WHERE id < coalesce("
        "(SELECT min(id) FROM checkpoints WHERE minute >= ?), 1e18) "
        f"AND id NOT IN ({_LATEST_OF_EACH_KIND})",
        (minute,),
    )


def _delete_unused(database: sqlite3.Connection) -> None:
    database.execute(
        "DELETE FROM runs WHERE id < (SELECT run FROM minutes ORDER BY id LIMIT 1) "
        "AND id NOT IN (SELECT max(id) FROM runs GROUP BY kind) "
        "AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE run = runs.id)"
    )
    database.execute(
        "DELETE FROM sources WHERE run < (SELECT max(id) FROM runs) "
        "AND NOT EXISTS (SELECT 1 FROM checkpoints c WHERE c.run = sources.run)"
    )
    database.execute(
        "DELETE FROM files "
        "WHERE digest NOT IN (SELECT site FROM runs UNION SELECT file FROM sources)"
    )


def _used_bytes(database: sqlite3.Connection) -> int:
    return _bytes(database, "page_count") - _bytes(database, "freelist_count")


def _bytes(database: sqlite3.Connection, pages: str) -> int:
    return number(database, f"PRAGMA {pages}") * number(database, "PRAGMA page_size")
