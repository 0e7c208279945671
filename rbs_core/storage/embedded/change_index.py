"""The ChangeIndex on SQLite."""

import asyncio
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import itemgetter
from typing import Any

import msgspec

from rbs_core.storage.change_index import tags_in
from rbs_core.storage.rows import Record
from rbs_core.storage.transaction import MAX_RECORD_BYTES, in_chunks

_RECORDS_IN_A_SEARCH = 1000

_CREATE = (
    "CREATE TABLE change_tags (tag INTEGER, position INTEGER, PRIMARY KEY (position, tag)) WITHOUT ROWID",
    "CREATE INDEX change_tags_by_tag ON change_tags (tag, position)",
    "CREATE TRIGGER trim_change_tags AFTER DELETE ON changes "
    "BEGIN DELETE FROM change_tags WHERE position = old.position; END",
)
# A list is bound as JSON, so that each statement has one text however many values it takes.
_LIST = "(SELECT value FROM json_each(?))"
_BY_TAG = "change_tags INDEXED BY change_tags_by_tag"


def create_change_index(connection: sqlite3.Connection) -> None:
    """Adds the table of tags to a file that lacks it, and tags the records that are there. A kill undoes it whole."""
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'change_tags'").fetchone():
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for statement in _CREATE:
            connection.execute(statement)
        for position, encoded in connection.execute("SELECT position, data FROM changes"):
            tags = tags_in(Record(position, encoded).changes())
            connection.executemany("INSERT INTO change_tags VALUES (?, ?)", ((tag, position) for tag in tags))


def tag_statements(tags: Collection[int]) -> Iterator[tuple[str, Sequence[Any]]]:
    """What tags the record that the statement before has inserted."""
    if tags:
        yield "INSERT INTO change_tags SELECT value, last_insert_rowid() FROM json_each(?)", (as_json(tags),)


class SqliteChangeIndex:
    """`read` runs a statement with its values, and gives all its rows."""

    def __init__(self, read: Callable[..., list[Any]]) -> None:
        self._read = read

    async def record_with(self, version: str, after: int, last: int) -> Record | None:
        """A binary search, as one process gives out versions and positions in the same order."""
        while after < last:
            await asyncio.sleep(0)
            middle = (after + last + 1) // 2
            record = self._record_at(middle)
            changes = record.changes() if record else []
            if not changes or changes[-1].version < version:
                after = middle
            elif changes[0].version > version:
                last = middle - 1
            else:
                return record
        return None

    async def first_written_after(self, moment: int, after: int, last: int) -> int | None:
        query = "SELECT position FROM changes WHERE position > ? AND position <= ? AND at > ? ORDER BY position LIMIT 1"
        for start in range(after, last, _RECORDS_IN_A_SEARCH):
            await asyncio.sleep(0)
            if found := self._read(query, start, min(start + _RECORDS_IN_A_SEARCH, last), moment):
                return int(found[0][0])
        return None

    async def tagged(self, tags: Collection[int], after: int, limit: int) -> list[Record]:
        await asyncio.sleep(0)
        query = f"SELECT position FROM {_BY_TAG} WHERE tag = ? AND position > ? ORDER BY position LIMIT ?"
        positions = sorted({position for tag in tags for (position,) in self._read(query, tag, after, limit)})
        if not positions:
            return []
        chosen = f"FROM changes WHERE position IN {_LIST} ORDER BY position"
        sizes = self._read(f"SELECT position, length(data) {chosen}", as_json(positions))
        fitting, _ = next(in_chunks(sizes, itemgetter(1), limit, MAX_RECORD_BYTES), ([], 0))
        found = self._read(f"SELECT position, data {chosen}", as_json([position for position, _ in fitting]))
        return [Record(*each) for each in found]

    async def last_tagged(self, tag: int, after: int, last: int) -> Record | None:
        await asyncio.sleep(0)
        query = f"SELECT max(position) FROM {_BY_TAG} WHERE tag = ? AND position > ? AND position <= ?"
        [(position,)] = self._read(query, tag, after, last)
        return self._record_at(position) if position else None

    async def first_positions(self, tags: Collection[int], after: int, moment: int) -> dict[int, int]:
        await asyncio.sleep(0)
        first = (
            f"SELECT position FROM {_BY_TAG} JOIN changes USING (position) "
            "WHERE tag = value AND position > ? AND at > ? ORDER BY position LIMIT 1"
        )
        found = self._read(f"SELECT value, ({first}) FROM json_each(?)", after, moment, as_json(tags))
        return {tag: position for tag, position in found if position}

    def _record_at(self, position: int) -> Record | None:
        found = self._read("SELECT position, data FROM changes WHERE position = ?", position)
        return Record(*found[0]) if found else None


def as_json(numbers: Collection[int]) -> str:
    """For json_each to read."""
    return msgspec.json.encode(numbers).decode()
