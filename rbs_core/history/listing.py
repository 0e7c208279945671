"""Walks back through one document's changes. storage/change_index.py says how each is found."""

from collections.abc import AsyncGenerator

from rbs_core.coordination.history_bounds import read_bounds
from rbs_core.storage.change_index import delete_tag
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Change, Record, Row
from rbs_core.storage.versions import Logged

# Sorts after every version.
_NO_LIMIT = "~"


async def changes_of(store: Store, key: str, after: str | None) -> AsyncGenerator[Logged]:
    """The document's changes in the history, newest first, from past the one whose `place_of` is `after`."""
    start = (await read_bounds(store)).position
    if after is None:
        row, below = await store.get(key), _NO_LIMIT
        record = await _record_that_left(store, key, row, start, await store.settle())
    else:
        position, below = after.split()
        record = await store.change_index.record_with(below, start, int(position))
    while record and (changes := [change for change in record.changes() if change.key == key]):
        for change in reversed(changes):
            if change.version < below:
                yield Logged(record.position, change)
        record = await _record_that_left(store, key, changes[0].old, start, record.position - 1)


def place_of(entry: Logged) -> str:
    """Names a change for `changes_of`."""
    return f"{entry.position} {entry.change.version}"


def shown_size(change: Change) -> int:
    """About how many bytes the data after a change takes."""
    if change.delta:
        return change.delta.size // 2
    return len(change.new.data) if change.new else 0


async def _record_that_left(store: Store, key: str, row: Row | None, after: int, last: int) -> Record | None:
    """The record after which the document had this row, or had none."""
    if row:
        return await store.change_index.record_with(row.version, after, last)
    return await store.change_index.last_tagged(delete_tag(key), after, last)
