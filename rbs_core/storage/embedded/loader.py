"""The Loader on SQLite. It has a connection of its own, which is tuned for large transactions."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from rbs_core.model.errors import Unavailable
from rbs_core.storage.embedded.database import FILE_NAME, open_writer
from rbs_core.storage.loader import Insert
from rbs_core.storage.rows import Row

T = TypeVar("T")

_INSERT = "INSERT OR FAIL INTO rows (key, data, grp, ord, token, created_at, updated_at, deadline, file) VALUES "
_VALUES_OF = attrgetter("key", "data", "group", "order", "version", "created_at", "updated_at", "deadline", "file")
_MARKS = "(?,?,?,?,?,?,?,?,?)"
_COLUMNS = _MARKS.count("?")
# After each statement, the thread has to wait for the interpreter's lock. SQLite takes up to 32,766 values in one.
_ROWS_IN_A_STATEMENT = 2500
# A commit writes every page of an index that it touched, so few large ones write much less than many small ones.
_BYTES_IN_A_TRANSACTION = 32 << 20
_CACHE_KIB = 48 << 10


class SqliteLoader:
    """Writes in a thread of its own."""

    def __init__(self, connection: sqlite3.Connection, thread: ThreadPoolExecutor) -> None:
        self._connection = connection
        self._thread = thread
        self._uncommitted_bytes = 0

    def prepare(self, rows: Sequence[Row]) -> Insert:
        statements = [
            list(chain.from_iterable(map(_VALUES_OF, rows[start : start + _ROWS_IN_A_STATEMENT])))
            for start in range(0, len(rows), _ROWS_IN_A_STATEMENT)
        ]
        size = sum(len(row.key) + len(row.data) for row in rows)
        return partial(self._in_thread, self._insert, statements, size)

    async def flush(self) -> None:
        await self._in_thread(self._commit)

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
        except sqlite3.Error as error:
            raise Unavailable(f"the database failed: {error}") from error

    def _insert(self, statements: list[list[Any]], size: int, guard: Row) -> bool:
        connection = self._connection
        if not connection.in_transaction:
            connection.execute("BEGIN IMMEDIATE")
        if connection.execute("SELECT data FROM rows WHERE key = ?", (guard.key,)).fetchone() != (guard.data,):
            return False
        try:
            for values in statements:
                connection.execute(_INSERT + ",".join([_MARKS] * (len(values) // _COLUMNS)), values)
        except sqlite3.IntegrityError:
            return False
        self._uncommitted_bytes += size
        if self._uncommitted_bytes > _BYTES_IN_A_TRANSACTION:
            self._commit()
        return True

    def _commit(self) -> None:
        self._connection.commit()
        self._uncommitted_bytes = 0


@asynccontextmanager
async def open_loader(folder: Path) -> AsyncIterator[SqliteLoader]:
    """The folder's store must be open in this process."""
    with closing(open_writer(folder / FILE_NAME)) as connection, ThreadPoolExecutor(1, "sqlite-loader") as thread:
        # The store's next commit syncs the write-ahead log, and with it all that came before.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        yield SqliteLoader(connection, thread)
