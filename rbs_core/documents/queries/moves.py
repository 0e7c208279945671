"""Finds the documents that a write may have moved, while a query ran, from where it had yet to look to where it had."""

from collections.abc import AsyncIterator

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.queries.collection_set import CollectionSet
from rbs_core.model.errors import Unavailable
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Row
from rbs_core.storage.versions import Logged, in_full, in_parts

_RECORDS_IN_A_READ = 100
_LOG_IS_GONE = "the change log was trimmed while the query ran; send it again"


async def updated_since(store: Store, collections: CollectionSet, position: int) -> AsyncIterator[list[Row]]:
    """In chunks, a version of each document that was updated past a position of the change log, up to the present.

    Any version will do, as a document that matched throughout the query did so in all of them.
    """
    last, time_slice = await store.settle(), TimeSlice()
    while position < last:
        records = await store.changes(position, min(last - position, _RECORDS_IN_A_READ))
        if not records or records[0].position != position + 1:
            raise Unavailable(_LOG_IS_GONE)
        updates: dict[str, Logged] = {}
        for record in records:
            for change in record.changes():
                if change.old and change.new and collections.holds(change.key):
                    updates[change.key] = Logged(record.position, change)
            await time_slice.yield_if_over()
        position = records[-1].position
        for part in in_parts(list(updates.values())):
            rows = [change.new for change in await in_full(store, part) if change and change.new]
            if len(rows) < len(part):
                raise Unavailable(_LOG_IS_GONE)
            yield rows
