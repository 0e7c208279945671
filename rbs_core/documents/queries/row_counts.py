"""Counts all the documents of a collection in the database, without reading any."""

from collections.abc import AsyncIterator

from rbs_core.documents.queries.ordering import END
from rbs_core.storage.interfaces import Store

_MAX_DUE_ROWS = 1000


async def may_hold_expired(store: Store, collection_key: str) -> bool:
    """Whether it may have rows that wait for the sweeper, and so are no documents."""
    due = await store.due(store.now(), _MAX_DUE_ROWS)
    return len(due) == _MAX_DUE_ROWS or any(row.key.rpartition("/")[0] == collection_key for row in due)


async def count_in_parts(store: Store, group: str, most: int) -> AsyncIterator[int]:
    """Numbers that add up to a group's rows. A range with `most` or more is split, so no statement takes long."""
    ranges = [("", END)]
    while ranges:
        low, high = ranges.pop()
        count = await store.count(group, low, high, most)
        if count < most:
            yield count
            continue
        first, last = await store.scan(group, low, 1), await store.scan(group, high, 1, descending=True)
        if first and last and first[0].order < last[0].order:
            middle = _between(first[0].order, last[0].order)
            ranges += [(low, middle), (middle, high)]
        else:
            # Its rows have been deleted meanwhile.
            ranges.append((low, high))
        yield 0


def _between(first: str, last: str) -> str:
    """A text that sorts between two orders, and is itself none."""
    for place, (low, high) in enumerate(zip(first, last, strict=False)):
        if low != high:
            return first[:place] + chr((ord(low) + ord(high)) // 2) + END
    return first + " "
