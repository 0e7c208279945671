"""Brings the stored indexes in line with the templates, in the background and in small steps."""

import secrets
import time
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.config import template
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.indexes import CATALOGUES, Catalogue, Index, catalogue_key, indexes_in
from rbs_core.model.path import split_names
from rbs_core.project.project import Project
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import range_beneath
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import MAX_TRANSACTION_SECONDS, Transaction, in_steps

_BYTES_IN_A_STEP = 256 << 10
_ENTRIES_IN_A_STEP = 1000
_MAX_PROJECTS = 100_000


@dataclass(frozen=True)
class IndexLimits:
    """How long the builder waits before it starts on an index, and how much it does at once."""

    # In a cluster, another process's transaction that began before an index was declared writes no entry for it.
    shared_build_after_seconds: float = MAX_TRANSACTION_SECONDS
    # A query that chose an index before it was dropped has long ended by then.
    drop_after_seconds: float = 30.0
    rows_in_a_step: int = 150


class IndexProgress(Struct):
    """How far an index has been built."""

    index_id: str
    # The documents up to this key have their entries.
    after: str


INDEX_PROGRESS = Table("index-progress", IndexProgress, key=lambda progress: (progress.index_id,), hashed=False)


async def declare_indexes(store: Store, project: Project) -> None:
    """Notes in the catalogue which indexes the template has added, to be built, and which it has dropped."""
    wanted = dict.fromkeys(index for entry in project.template.indexes for index in _indexes_for(entry))

    def decide(transaction: Transaction) -> None:
        stored = transaction.get(catalogue_key(project.id))
        before = list(indexes_in(stored))
        after = [index if _as_declared(index) in wanted else replace(index, state="dropped") for index in before]
        kept = {_as_declared(index) for index in after if index.state != "dropped"}
        after += [replace(index, id=secrets.token_hex(6)) for index in wanted if index not in kept]
        catalogue = Catalogue(project.id, tuple(after))
        # An older version left finished ones where the builder scans.
        if after != before or (stored and stored.group and catalogue.is_finished):
            CATALOGUES.put(transaction, catalogue)

    await store.commit([catalogue_key(project.id)], decide)


class IndexBuilder:
    """Writes the entries of new indexes, and deletes those of dropped ones."""

    def __init__(self, store: Store, limits: IndexLimits, *, is_shared: bool) -> None:
        self._store = store
        self._rows_in_a_step = limits.rows_in_a_step
        self._waits = {
            "building": limits.shared_build_after_seconds if is_shared else 0,
            "dropped": limits.drop_after_seconds,
        }
        self._first_seen: dict[Index, float] = {}
        self._dropped_up_to: dict[Index, str] = {}

    async def work(self) -> bool:
        """Takes one step on each index that is due. Says whether there was any."""
        catalogues = (await CATALOGUES.scan(self._store, limit=_MAX_PROJECTS)).values()
        unfinished = {index: each.project_id for each in catalogues for index in each.indexes if index.state != "ready"}
        now = time.monotonic()
        self._first_seen = {index: self._first_seen.get(index, now) for index in unfinished}
        due = [index for index in unfinished if now >= self._first_seen[index] + self._waits[index.state]]
        for index in due:
            await (self._build if index.state == "building" else self._drop)(unfinished[index], index)
        return bool(due)

    async def _build(self, project_id: str, index: Index) -> None:
        literals = takewhile(lambda name: not name.startswith("{"), split_names(index.collection))
        start, end = range_beneath("/".join([project_id, *literals]))
        progress = await INDEX_PROGRESS.read(self._store, INDEX_PROGRESS.key(index.id))
        rows = await self._store.keys(progress.after if progress else start, end, self._rows_in_a_step)
        if not rows:
            await self._replace(project_id, index, replace(index, state="ready"))
            return
        indexed = [row for row in rows if index.pattern.matches(row.key.split("/")[1:-1])]
        keys, size = next(in_steps(indexed, _BYTES_IN_A_STEP), ([], 0))
        reached = keys[-1] if len(keys) < len(indexed) else rows[-1].key
        await self._store.commit(keys, partial(_write_entries, index, keys, reached), size)

    async def _drop(self, project_id: str, index: Index) -> None:
        start, end = range_beneath(index.prefix)
        rows = await self._store.keys(self._dropped_up_to.pop(index, start), end, self._rows_in_a_step)
        if rows:
            await self._store.commit([], partial(_delete_entries, [row.key for row in rows]))
            self._dropped_up_to[index] = rows[-1].key
        else:
            await self._replace(project_id, index, None)

    async def _replace(self, project_id: str, index: Index, successor: Index | None) -> None:
        def decide(transaction: Transaction) -> None:
            before = indexes_in(transaction.get(catalogue_key(project_id)))
            after = [kept for each in before if (kept := successor if each == index else each)]
            INDEX_PROGRESS.delete(transaction, INDEX_PROGRESS.key(index.id))
            if after:
                CATALOGUES.put(transaction, Catalogue(project_id, tuple(after)))
            else:
                CATALOGUES.delete(transaction, catalogue_key(project_id))

        await self._store.commit([catalogue_key(project_id)], decide)


def _indexes_for(entry: template.Index) -> list[Index]:
    """The indexes that a template's entry stands for, without ids."""
    collection, fields = _canonical(entry.collection), tuple(entry.fields)
    indexes = [Index("", collection, fields[:count], "building") for count in range(1, len(fields) + 1)]
    if entry.search:
        indexes.append(Index("", collection, tuple(entry.search), "building", is_search=True))
    if entry.across:
        # The one with no fields lists all the documents by creation, as a collection does its own.
        indexes += [replace(index, is_across=True) for index in [Index("", collection, (), "building"), *indexes]]
    return indexes


def _as_declared(index: Index) -> Index:
    return replace(index, id="", state="building")


def _write_entries(index: Index, keys: list[str], reached: str, transaction: Transaction) -> None:
    for key in keys:
        if row := transaction.get(key):
            for entry in index.entries(Document(row)).values():
                transaction.put(entry)
        if len(transaction.writes) >= _ENTRIES_IN_A_STEP:
            reached = key
            break
    INDEX_PROGRESS.put(transaction, IndexProgress(index.id, reached))


def _delete_entries(keys: list[str], transaction: Transaction) -> None:
    for key in keys:
        transaction.delete(key)


def _canonical(collection: str) -> str:
    """A pattern with its variables numbered, so that renaming one builds nothing anew."""
    names = split_names(collection)
    return "".join(f"/{{name{place}}}" if name.startswith("{") else f"/{name}" for place, name in enumerate(names))
