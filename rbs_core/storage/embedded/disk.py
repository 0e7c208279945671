"""The event loop's side of the Writer: it runs each write in one thread, and erases in between."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from rbs_core.concurrency.batcher import Batcher
from rbs_core.concurrency.worker_thread import WorkerThread
from rbs_core.model.errors import Unavailable
from rbs_core.storage.embedded.full_disk import FULL_MESSAGE, FullDisk
from rbs_core.storage.embedded.statements import Statement
from rbs_core.storage.embedded.writer import DiskFull, Writer
from rbs_core.storage.outages import Outage

T = TypeVar("T")

_BYTES_IN_A_VALUE = 40


class NoRoom(Unavailable):
    """The write did not fit on the disk, and nothing of it was stored."""


class Disk:
    """Writes the store's file, and knows whether the disk is full."""

    def __init__(self, file: Path) -> None:
        self._writer = Writer(file)
        self._thread = WorkerThread("sqlite-writer")
        self._checks: Batcher[None, None] = Batcher(self._check_for)
        self._failure = Outage("Writing to SQLite", "writes get a 503")
        self._shortage = Outage("Taking disk space", "only reads, deletes and logouts work")
        self.full: FullDisk | None = None
        self._note_room()

    async def close(self) -> None:
        await self._checks.drain()
        self._thread.close()
        self._writer.close()

    @property
    def wants_room(self) -> bool:
        """As `Store.wants_room`."""
        return self.full is not None and self.full.wants_room and not self._writer.is_hoarding

    @property
    def idle_connection(self) -> sqlite3.Connection | None:
        """The writer's, for a read that ends before the next `await`. Each commit empties every other's page cache."""
        return self._writer.connection if self._thread.is_idle else None

    @property
    def has_failed(self) -> bool:
        """Whether the last write failed for another reason than a full disk."""
        return self._failure.is_on

    async def write(self, statements: Sequence[Statement], *, uses_reserve: bool) -> None:
        """Commits the statements. Raises NoRoom, or another Unavailable."""
        if uses_reserve:
            await self._run(self._writer.write_with_reserve, statements)
        else:
            await self._run(self._writer.write, statements, _size_of(statements))
        self._failure.end()

    async def check_room(self) -> None:
        """Brings `full` up to date. Callers at the same moment share one check."""
        await self._checks.submit(None)

    async def erase(self, seconds: float) -> bool:
        """Gives free pages back for up to so long, and then empties the log. Says whether there may be more."""
        stop_at, has_more = time.monotonic() + seconds, True
        with suppress(Unavailable):
            # Each step queues behind the writes that came meanwhile.
            while (has_more := await self._run(self._writer.shrink)) and time.monotonic() < stop_at:
                continue
        await self._run(self._writer.erase)
        return has_more and time.monotonic() >= stop_at

    async def _check_for(self, callers: list[None]) -> list[None]:
        await self._run(self._writer.check_room)
        return callers

    async def _run(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            return await self._thread.run(work, *arguments)
        except DiskFull as error:
            raise NoRoom(FULL_MESSAGE) from error
        except (sqlite3.Error, OSError) as error:
            self._failure.begin(error)
            raise Unavailable(f"the database failed: {error}") from error
        finally:
            self._note_room()

    def _note_room(self) -> None:
        if shortage := self._writer.shortage:
            self._shortage.begin(shortage)
            self.full = self.full or FullDisk()
        elif self.full:
            self._shortage.end()
            self.full = None


def _size_of(statements: Sequence[Statement]) -> int:
    """About how many bytes they add."""
    size = 0
    for _, values in statements:
        size += _BYTES_IN_A_VALUE * len(values) + sum(map(len, filter(bytes.__instancecheck__, values)))
    return size
