"""Finds what the documents that have changed since a time were at that time.

That is the old row of each one's first change since. Whether a change is the first can be told without remembering
the documents that were seen, so memory does not grow with their number: it is the first if it replaced a row from
before that time, or if it is a create that follows no delete since then. A row's own time may lie, as one from an
import or from a clock that ran ahead does. So a row also counts as earlier if its version is below all that came since.
"""

from collections.abc import AsyncIterator
from typing import NamedTuple

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.coordination.history_bounds import is_misdated
from rbs_core.model.errors import Unavailable
from rbs_core.storage.change_index import delete_tag, lapse_tag
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Record, Row, is_live
from rbs_core.storage.versions import Logged, in_full, in_parts

_RECORDS_IN_A_READ = 200
_TRIMMED = "the history that this rewind needs was dropped while it ran"


class Earlier(NamedTuple):
    """A document at the time to which it is rewound."""

    key: str
    # None if it did not exist.
    row: Row | None
    # It has since gone with a deadline, a socket or an account.
    has_lapsed: bool


async def earlier_rows(store: Store, root: str, moment: int, history_start: int) -> AsyncIterator[list[Earlier]]:
    """Gives, a step's worth at a time, the documents at and beneath the key `root` that changed after `moment`.

    Changes that are made once it has begun add none. `history_start` is the position past which the history lies.
    """
    last = await store.settle()
    first = await _first_position_after(store, moment, history_start, last)
    if first is None:
        return
    search = _Search(root, moment)
    waiting: list[Logged] = []
    async for records in _records(store, first - 1, last):
        time_slice = TimeSlice()
        for record in records:
            waiting += search.possible_firsts(record)
            await time_slice.yield_if_over()
        *full, waiting = list(in_parts(waiting)) or [[]]
        for part in full:
            yield await _earlier_of(store, part, moment, first - 1)
    if waiting:
        yield await _earlier_of(store, waiting, moment, first - 1)


async def _first_position_after(store: Store, moment: int, after: int, last: int) -> int | None:
    """That of the first record since `moment`. One that is dated in the future is no newer than the next."""
    first = await store.change_index.first_written_after(moment, after, last)
    position = first - 1 if first else last
    while position < last and (records := await store.list_records(position, _RECORDS_IN_A_READ)):
        dated = next((record for record in records if not is_misdated(record, store.now())), None)
        if dated is None:
            position = records[-1].position
        elif dated.written_at > moment:
            break
        else:
            first = await store.change_index.first_written_after(moment, dated.position, last)
            position = first - 1 if first else last
    return first


async def _records(store: Store, after: int, last: int) -> AsyncIterator[list[Record]]:
    while after < last:
        records = await store.changes(after, min(last - after, _RECORDS_IN_A_READ))
        if not records or records[0].position != after + 1:
            raise Unavailable(_TRIMMED)
        yield records
        after = records[-1].position


class _Search:
    """Goes through the records since `moment`, in their order, for the documents at and beneath the key `root`."""

    def __init__(self, root: str, moment: int) -> None:
        self._root = root
        self._moment = moment
        self._lowest_version = "~"

    def possible_firsts(self, record: Record) -> list[Logged]:
        """The changes that are a document's first since `moment`, and creates that may be."""
        if self._root.encode() not in record.encoded:
            return []
        found = []
        seen, prefix = set(), self._root + "/"
        for change in record.changes():
            self._lowest_version = min(self._lowest_version, change.version)
            if change.at > self._moment and change.key not in seen and f"{change.key}/".startswith(prefix):
                seen.add(change.key)
                old = change.old
                if old is None or old.updated_at <= self._moment or old.version < self._lowest_version:
                    found.append(Logged(record.position, change))
        return found


async def _earlier_of(store: Store, entries: list[Logged], moment: int, after: int) -> list[Earlier]:
    tags = [lapse_tag(change.old) if change.old else delete_tag(change.key) for _, change in entries]
    await store.settle()
    tagged_at = await store.change_index.first_positions(tags, after, moment)
    found: dict[str, Earlier] = {}
    for (position, _), tag, change in zip(entries, tags, await in_full(store, entries), strict=True):
        if change is None:
            raise Unavailable(_TRIMMED)
        if change.old and is_live(change.old, moment):
            found[change.key] = Earlier(change.key, change.old, tag in tagged_at)
        elif change.old or tagged_at.get(tag, position) >= position:
            found[change.key] = Earlier(change.key, None, has_lapsed=False)
    return list(found.values())
