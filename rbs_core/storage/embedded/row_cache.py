"""Reads rows by key, and keeps those that were used lately in memory.

Only one process writes the file, so the cache is exact: a row leaves it before its write begins, and comes back once
that is committed. In between, readers ask SQLite, and so agree with whoever reads a range at that time.
"""

from collections.abc import Callable, Collection, Mapping
from sqlite3 import Connection

from rbs_core.model.recently_used import RecentlyUsed
from rbs_core.storage.embedded.database import ROWS
from rbs_core.storage.embedded.statements import chunks, marks
from rbs_core.storage.gathered_reads import MAX_LOADED_BYTES
from rbs_core.storage.rows import Row, is_system_key

# A row's objects, and its place in the cache.
_ROW_OVERHEAD_BYTES = 500


class RowCache:
    """`connection` gives the one to read through. With `max_bytes` of 0, every read goes there."""

    def __init__(self, connection: Callable[[], Connection], max_bytes: int) -> None:
        self._connection = connection
        # Where it is known that a key has no row, the key stands in for one.
        self._known: RecentlyUsed[str, Row | str] = RecentlyUsed(max_bytes, _size_of)
        self._being_written: Collection[str] = ()

    def known(self, keys: Collection[str]) -> tuple[list[Row | None], int] | None:
        """The row of each key and their bytes, or None unless all are in memory."""
        rows: list[Row | None] = []
        size = 0
        for key in keys:
            found = self._known.get(key)
            if found is None:
                return None
            rows.append(None if isinstance(found, str) else found)
            size += _size_of(found)
        return rows, size

    def load(self, keys: Collection[str], *, is_for_commit: bool) -> dict[str, Row] | None:
        """As `select_rows`, which it calls only for the keys that are not in memory."""
        rows, unknown, size = {}, [], 0
        for key in keys:
            found = self._known.get(key)
            if found is None:
                unknown.append(key)
            elif not isinstance(found, str):
                rows[key] = found
                size += len(found.data)
        if size > MAX_LOADED_BYTES and len(rows) > 1:
            return None
        if not unknown:
            return rows
        selected = select_rows(self._connection(), unknown)
        if selected is None:
            return None
        for key in unknown:
            # A document that a commit finds absent is about to be created, and is kept only once someone reads it.
            is_worth_keeping = key in selected or not is_for_commit or is_system_key(key)
            if is_worth_keeping and key not in self._being_written:
                self._known.put(key, selected.get(key, key))
        return rows | selected

    def begin_write(self, keys: Collection[str]) -> list[str]:
        """Keeps these keys out until `end_write`, and gives those that were in. Writes go one at a time."""
        self._being_written = keys
        return [key for key in keys if self._known.discard(key)]

    def end_write(self, committed: Mapping[str, Row | None]) -> None:
        """Takes in rows that are certain to be stored."""
        self._being_written = ()
        for key, row in committed.items():
            self._known.put(key, row or key)


def select_rows(connection: Connection, keys: Collection[str]) -> dict[str, Row] | None:
    """The rows of those keys that have one, or None as soon as several rows exceed MAX_LOADED_BYTES."""
    rows, size = {}, 0
    for some in chunks(list(keys)):
        cursor = connection.execute(f"{ROWS} WHERE key IN ({marks(some)})", some)
        for found in cursor:
            rows[found[0]] = Row(*found)
            size += len(found[1])
            if size > MAX_LOADED_BYTES and len(rows) > 1:
                cursor.close()
                return None
    return rows


def _size_of(found: Row | str) -> int:
    if isinstance(found, str):
        return _ROW_OVERHEAD_BYTES + len(found)
    return _ROW_OVERHEAD_BYTES + 3 * len(found.key) + len(found.data)
