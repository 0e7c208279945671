"""Rebuilds the data that the change log leaves out of a large document's changes. See deltas.py."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.storage.change_index import delete_tag, delta_tag
from rbs_core.storage.deltas import WrongBase, apply_delta
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Change, Row
from rbs_core.storage.transaction import MAX_RECORD_BYTES, ROWS_IN_A_STEP, in_chunks, size_of

_RECORDS_IN_A_READ = 32


class Logged(NamedTuple):
    """A change as the log holds it, and the position of its record."""

    position: int
    change: Change


def in_parts(entries: Iterable[Logged]) -> Iterator[list[Logged]]:
    """Splits changes into as many as suit memory, and one transaction, once they are in full."""
    return (part for part, _ in in_chunks(entries, lambda each: size_of(each.change), ROWS_IN_A_STEP, MAX_RECORD_BYTES))


async def in_full(store: Store, entries: Sequence[Logged]) -> list[Change | None]:
    """Gives changes, which are in the log's order, with all their data.

    One is None if its data is lost: later records have been trimmed, or the document was edited in an export.
    """
    changes: list[Change | None] = [entry.change for entry in entries]
    places = [place for place, entry in enumerate(entries) if entry.change.delta]
    if not places:
        return changes
    rows = await store.get_many({entries[place].change.key for place in places})
    # By key, the version that the change handled last has replaced.
    replaced: dict[str, Row] = {}
    time_slice = TimeSlice()
    for place in reversed(places):
        key = entries[place].change.key
        try:
            change = changes[place] = await _rebuilt(store, entries[place], replaced.get(key), rows.get(key))
        except WrongBase:
            change = changes[place] = None
        if change and change.old:
            replaced[key] = change.old
        await time_slice.yield_if_over()
    return changes


async def _rebuilt(store: Store, entry: Logged, known: Row | None, row: Row | None) -> Change | None:
    change = entry.change
    assert change.old
    assert change.new
    assert change.delta
    data = (
        change.new.data
        or next((each.data for each in (known, row) if each and each.version == change.version), None)
        or await _from_later_changes(store, entry, row)
        # During a failover, the first read of the row may have been older than the log.
        or await _from_later_changes(store, entry, await store.get(change.key, consistent=True))
    )
    if data is None:
        return None
    old = replace(change.old, data=apply_delta(change.delta.frame, data))
    return replace(change, old=old, new=replace(change.new, data=data), delta=None)


async def _from_later_changes(store: Store, entry: Logged, row: Row | None) -> bytes | None:
    """A change's new data: it goes forwards to a version that is held whole, and then back by the deltas."""
    key, version, after = entry.change.key, entry.change.version, entry.position - 1
    if row and row.version == version:
        return row.data
    await store.settle()
    frames: list[bytes] = []
    while records := await store.change_index.tagged([delta_tag(key), delete_tag(key)], after, _RECORDS_IN_A_READ):
        for record in records:
            for change in record.changes():
                if change.key != key or change.old is None or change.old.version != version:
                    continue
                if change.delta is None or change.new is None:
                    return await _undo(frames, change.old.data)
                frames.append(change.delta.frame)
                version = change.version
                if data := row.data if row and row.version == version else change.new.data:
                    return await _undo(frames, data)
        after = records[-1].position
        await asyncio.sleep(0)
    return None


async def _undo(frames: list[bytes], data: bytes) -> bytes:
    time_slice = TimeSlice()
    for frame in reversed(frames):
        data = apply_delta(frame, data)
        await time_slice.yield_if_over()
    return data
