"""Fills an empty store from an export. It writes rows as they are, so nothing is recorded, and no event fires."""

import secrets
from collections.abc import AsyncIterable, Callable, Collection, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rbs_core.backup import file, format_1
from rbs_core.backup.file_contents import bytes_in, import_file
from rbs_core.backup.loading import load_rows
from rbs_core.backup.summary import IMPORTS, Moment, Summary
from rbs_core.gateway.features import Features
from rbs_core.gateway.file_bytes import FileBytes
from rbs_core.model.errors import CannotStart
from rbs_core.storage.change_log import END_OF_LOG
from rbs_core.storage.interfaces import Store
from rbs_core.storage.loader import Loader
from rbs_core.storage.rows import LAST_KEY, Record, Row
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import MAX_GROUP_KEYS, Transaction, rows_in_chunks


class UnfinishedImport(Struct):
    """Written first and deleted last. No server starts on a store that holds it."""

    import_id: str
    # New in each of the import's transactions, so that it and another import's claim cannot both commit.
    version: str


UNFINISHED_IMPORT = Table("importing", UnfinishedImport, key=lambda mark: (), hashed=False, exported=False)

_MARK = UNFINISHED_IMPORT.key()
# Copies of the mark, one for each of a loader's inserts that may be under way at once.
_GUARDS = (UNFINISHED_IMPORT.key("0"), UNFINISHED_IMPORT.key("1"))
UNFINISHED_KEYS = (_MARK, format_1.UNFINISHED_IMPORT_KEY)
UNFINISHED_MESSAGE = "An import into this store did not finish. Run `rbs-core import` again, which starts it over."

_NOT_EMPTY = "The store is not empty. Import into a new --data folder or database, before any server starts on it."


async def refuse_unfinished_import(store: Store) -> None:
    """Keeps a server from starting on a store that holds only a part of an export."""
    if await store.get_many(UNFINISHED_KEYS):
        raise CannotStart(UNFINISHED_MESSAGE)


async def restore(
    store: Store,
    features: Features,
    path: Path,
    summary: Summary,
    advance: Callable[[int], None],
    *,
    keep_logins: bool = False,
    loader: Loader | None = None,
    files: FileBytes | None = None,
    read_file: Callable[[file.FileReference], AsyncIterable[bytes] | None] = lambda reference: None,
) -> None:
    """Imports the file. Making its `summary` has shown that it is sound, so a bad one never gets this far.

    The location of `files` becomes this store's. Only an export without files can do without it. For a backup,
    `read_file` gives the bytes that it refers to, or None to go without them. A `loader` makes it faster.
    """
    is_repeat = bool(await store.get_many(UNFINISHED_KEYS))
    if not is_repeat and await store.keys("", LAST_KEY, 1):
        raise CannotStart(_NOT_EMPTY)
    writer = _Writer(store)
    await writer.claim(is_repeat)
    if is_repeat:
        await _empty(store, writer, [_MARK, *_GUARDS, *(files.own_keys if files else ())])
    if files:
        await files.claim(store)
    await store.raise_versions_past(summary.latest_version)
    for step in _steps(path):
        if isinstance(step, Iterator):
            await writer.put_all(step, loader, advance)
            continue
        if isinstance(step, Record):
            await store.restore_log(step, step.position)
        elif isinstance(step, file.End):
            await store.restore_log(None, step.last_position)
        elif isinstance(step, file.FileReference) and (blocks := read_file(step)):
            assert files
            await import_file(files, step.key, await store.get(step.key), blocks)
        elif isinstance(step, file.LostFile | file.FileReference):
            if row := await store.get(step.key):
                await writer.put([replace(row, file=None)])
        else:
            assert files
            key, lines = step
            await import_file(files, key, await store.get(key), bytes_in(lines))
        advance(1)
    for feature in features.all:
        if feature.on_restore and not keep_logins:
            await feature.on_restore(store)
    await writer.finish(summary.moment)


class _Writer:
    """Writes only while the mark is its own. Nothing locks a cluster, where a second import starts over at any time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._id = secrets.token_hex(16)
        self._guards = [Row(key, msgspec.msgpack.encode(UnfinishedImport(self._id, ""))) for key in _GUARDS]

    async def claim(self, is_repeat: bool) -> None:
        def decide(transaction: Transaction) -> None:
            if is_repeat and not any(map(transaction.get, UNFINISHED_KEYS)):
                raise CannotStart(_NOT_EMPTY)
            self._mark(transaction)
            for guard in self._guards:
                transaction.put(guard)

        await self._store.commit(UNFINISHED_KEYS, decide)

    async def put_all(self, rows: Iterator[Row], loader: Loader | None, advance: Callable[[int], None]) -> None:
        """What the loader declines, as for a key that an edited export repeats, goes the usual way."""
        if loader:
            rows = chain(await load_rows(loader, rows, self._guards, advance), rows)
        for some in rows_in_chunks(rows, MAX_GROUP_KEYS):
            await self.put(some)
            advance(len(some))

    async def put(self, rows: list[Row]) -> None:
        def write(transaction: Transaction) -> None:
            for row in rows:
                transaction.put(row)

        await self._commit(write, [row.key for row in rows])

    async def delete(self, keys: list[str]) -> None:
        def write(transaction: Transaction) -> None:
            for key in keys:
                transaction.delete(key)

        await self._commit(write)

    async def finish(self, moment: Moment) -> None:
        def write(transaction: Transaction) -> None:
            IMPORTS.put(transaction, moment, IMPORTS.key(self._id))
            for key in (_MARK, *_GUARDS):
                UNFINISHED_IMPORT.delete(transaction, key)

        await self._commit(write)

    async def _commit(self, write: Callable[[Transaction], None], keys: Collection[str] = ()) -> None:
        def decide(transaction: Transaction) -> None:
            mark = UNFINISHED_IMPORT.get(transaction, _MARK)
            if mark is None or mark.import_id != self._id:
                raise CannotStart("Another import into this store has begun, so this one has stopped.")
            self._mark(transaction)
            write(transaction)

        await self._store.commit([_MARK, *keys], decide)

    def _mark(self, transaction: Transaction) -> None:
        UNFINISHED_IMPORT.put(transaction, UnfinishedImport(self._id, transaction.next_version()))


def _steps(
    path: Path,
) -> Iterator[
    Iterator[Row] | Record | tuple[str, Iterator[file.FileBlock]] | file.FileReference | file.LostFile | file.End
]:
    for kind, items in groupby(file.read(path), type):
        if kind is file.FileBlock:
            yield from groupby(cast(Iterator[file.FileBlock], items), lambda block: block.key)
        elif kind is Row:
            yield cast(Iterator[Row], items)
        else:
            yield from cast(Iterator[Record | file.FileReference | file.LostFile | file.End], items)


async def _empty(store: Store, writer: _Writer, kept: Collection[str]) -> None:
    after = ""
    while rows := await store.keys(after, LAST_KEY, MAX_GROUP_KEYS):
        await writer.delete([row.key for row in rows if row.key not in kept])
        after = rows[-1].key
    while await store.trim(END_OF_LOG, older_than=2**62, limit=MAX_GROUP_KEYS):
        continue
