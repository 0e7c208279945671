"""Keeps small collections that are queried often in memory, so that their queries need not go through the database.

A copy holds documents and no results. Before a query reads one, it is brought up to date from the change log, so it has
every write that was acknowledged before the query began, on whichever process.
"""

import asyncio
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cachetools import TTLCache

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.indexes import Index, catalogue_key, indexes_of
from rbs_core.documents.queries.ordering import END
from rbs_core.documents.queries.sorted_rows import SortedRows
from rbs_core.documents.scans import ROWS_IN_A_CHUNK
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Record, Row, RowMetadata, project_id_in
from rbs_core.storage.spans import Chunk, Span
from rbs_core.storage.versions import Logged, in_full, in_parts

# About what a row or an entry takes in memory, besides its data.
_BYTES_FOR_A_ROW = 250
_MAX_COUNTED_COLLECTIONS = 10_000
_RETRY_LARGE_AFTER_SECONDS = 300


@dataclass(frozen=True)
class CopyLimits:
    """Which collections are copied. A round is the second between two runs of `CollectionCopies.review`."""

    queries_in_a_round: int = 20
    max_idle_rounds: int = 10
    max_bytes_each: int = 12 << 20
    max_bytes: int = 48 << 20
    # Past so many unread records of the change log, copies are dropped and not brought up to date.
    max_records_behind: int = 2000


class _Copy:
    """One collection, as of a position in the change log."""

    def __init__(self, key: str, indexes: list[Index], position: int) -> None:
        self.position = position
        self.size = self.idle_rounds = 0
        self.groups = {group: SortedRows() for group in (key, *(index.group_for(key) for index in indexes))}
        self._indexes = indexes
        self._rows: dict[str, Row] = {}

    def set(self, key: str, row: Row | None) -> None:
        if old := self._rows.pop(key, None):
            self.size -= 2 * len(old.data)
            for listed in self._listings(old):
                self.groups[listed.group].remove(listed.order)
                self.size -= _BYTES_FOR_A_ROW
        if row:
            self._rows[key] = row
            # Its data is held a second time for searching.
            self.size += 2 * len(row.data)
            for listed in self._listings(row):
                self.groups[listed.group].add(listed.order, row)
                self.size += _BYTES_FOR_A_ROW

    def _listings(self, row: Row) -> list[Row]:
        document = Document(row)
        return [row, *(entry for index in self._indexes for entry in index.entries(document).values())]


class CollectionCopies:
    """The copies of one process.

    is_shared: the store is a cluster's. There, fetching the latest writes costs more than reading an index. So copies
    always serve scans, and other reads only after a round in which no document was written.
    """

    def __init__(self, store: Store, limits: CopyLimits, *, is_shared: bool) -> None:
        self._store = store
        # Whether any query has run since the last review, so that an idle process does not poll the change log.
        self.is_wanted = False
        self._is_shared = is_shared
        self._is_quiet = False
        self._position_at_review = -1
        self._limits = limits
        self._copies: dict[str, _Copy] = {}
        self._queries: Counter[str] = Counter()
        self._too_large: TTLCache[str, None] = TTLCache(_MAX_COUNTED_COLLECTIONS, _RETRY_LARGE_AFTER_SECONDS)
        self._catching_up = asyncio.Lock()

    @property
    def serves_only_scans(self) -> bool:
        """Whether other reads are cheaper from the store at present."""
        return self._is_shared and not self._is_quiet

    async def groups_of(self, key: str) -> dict[str, SortedRows]:
        """What is in memory of a collection and its indexes, up to date. Each call counts as one query of it."""
        if len(self._queries) < _MAX_COUNTED_COLLECTIONS or key in self._queries:
            self._queries[key] += 1
        if key in self._copies:
            await self._catch_up()
        return self._copies[key].groups if key in self._copies else {}

    async def review(self) -> None:
        """Copies the collections that have been queried often since the last call, and drops idle copies."""
        queries, self._queries = self._queries, Counter()
        if self._is_shared and self.is_wanted:
            self.is_wanted, position = False, await self._store.settle()
            self._is_quiet, self._position_at_review = position == self._position_at_review, position
        for key, copy in list(self._copies.items()):
            copy.idle_rounds = 0 if key in queries else copy.idle_rounds + 1
            if copy.idle_rounds > self._limits.max_idle_rounds:
                del self._copies[key]
        if self._copies:
            await self._catch_up()
        for key, count in queries.most_common():
            if count < self._limits.queries_in_a_round or self._room() < self._limits.max_bytes_each:
                return
            if key not in self._copies and key not in self._too_large:
                await self._load(key)

    def _room(self) -> int:
        return self._limits.max_bytes - sum(copy.size for copy in self._copies.values())

    async def _load(self, key: str) -> None:
        """Writes during the load are in the log past the copy's position, so they are made good later."""
        most_rows = self._limits.max_bytes_each // (2 * _BYTES_FOR_A_ROW)
        if await self._store.count(key, "", END, most_rows) == most_rows:
            self._too_large[key] = None
            return
        catalogue = await self._store.get(catalogue_key(project_id_in(key)))
        indexes = [index for index in indexes_of(catalogue, key) if not (index.is_across or index.is_search)]
        copy, time_slice = _Copy(key, indexes, await self._store.settle()), TimeSlice()
        after: str | None = ""
        while after is not None:
            rows, after = await self._store.read_span(Span(key, after, END), ROWS_IN_A_CHUNK)
            for row in rows:
                copy.set(row.key, row)
                if copy.size > self._limits.max_bytes_each:
                    self._too_large[key] = None
                    return
                await time_slice.yield_if_over()
        async with self._catching_up:
            self._copies[key] = copy

    async def _catch_up(self) -> None:
        last = await self._store.settle()
        self._is_quiet = self._is_quiet and last == self._position_at_review
        async with self._catching_up:
            while (position := min((copy.position for copy in self._copies.values()), default=last)) < last:
                is_near = last - position <= self._limits.max_records_behind
                records = await self._store.changes(position, min(last - position, 100)) if is_near else []
                # Or else the log has been trimmed.
                if not records or records[0].position != position + 1:
                    self._copies.clear()
                else:
                    await self._apply(records)

    async def _apply(self, records: list[Record]) -> None:
        time_slice = TimeSlice()
        for part in in_parts(await self._last_changes(records)):
            for entry, change in zip(part, await in_full(self._store, part), strict=True):
                key = entry.change.key.rpartition("/")[0]
                if copy := self._copies.get(key):
                    if change:
                        copy.set(change.key, change.new)
                    if change is None or copy.size > self._limits.max_bytes_each or self._room() < 0:
                        del self._copies[key]
                await time_slice.yield_if_over()
        for copy in self._copies.values():
            copy.position = max(copy.position, records[-1].position)

    async def _last_changes(self, records: list[Record]) -> list[Logged]:
        """For each document whose copy is behind, its last change in these records."""
        last: dict[str, Logged] = {}
        time_slice = TimeSlice()
        for record in records:
            for change in record.changes():
                copy = self._copies.get(change.key.rpartition("/")[0])
                if copy and copy.position < record.position:
                    last[change.key] = Logged(record.position, change)
            await time_slice.yield_if_over()
        return list(last.values())


class Reader:
    """Reads for one run of a query: from its collection's copy where there is one, and else from the store."""

    def __init__(self, store: Store, copies: CollectionCopies | None, key: str) -> None:
        self._copies = copies
        self._store = store
        self._key = key
        if copies:
            copies.is_wanted = True
        self._groups: dict[str, SortedRows] | None = None

    async def read_span(self, span: Span, limit: int, substrings: Sequence[bytes] = ()) -> Chunk:
        """As `Store.read_span`."""
        copied = await self._copied(span.group, is_scan=bool(substrings))
        return copied.read(span, limit, substrings) if copied else await self._store.read_span(span, limit, substrings)

    async def read_targets(self, span: Span, limit: int) -> Chunk:
        """As `Store.read_targets`."""
        copied = await self._copied(span.group, is_scan=False)
        return copied.read(span, limit) if copied else await self._store.read_targets(span, limit)

    async def keys(self, after: str, before: str, limit: int) -> list[RowMetadata]:
        """As `Store.keys`."""
        return await self._store.keys(after, before, limit)

    async def get_many(self, keys: Collection[str]) -> dict[str, Row]:
        """As `Store.get_many`."""
        return await self._store.get_many(keys)

    async def _copied(self, group: str, *, is_scan: bool) -> SortedRows | None:
        if self._copies is None or (self._copies.serves_only_scans and not is_scan):
            return None
        # Chunks are read in loops, which must let other calls in.
        await asyncio.sleep(0)
        if self._groups is None:
            self._groups = await self._copies.groups_of(self._key)
        return self._groups.get(group)
