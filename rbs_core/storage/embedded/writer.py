"""Writes the SQLite file, erases what was deleted from it, and keeps it usable on a full disk.

A commit goes to the write-ahead log, and the file grows only at the next checkpoint. If the disk filled in between, the
log could never be emptied, and not even a delete would fit. So before each write the reserve is made large enough for
that growth, and for a delete besides. A write for which it cannot be is refused.
"""

import errno
import os
import resource
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rbs_core.model.errors import CannotStart
from rbs_core.storage.embedded.database import open_writer
from rbs_core.storage.embedded.reserve import Reserve
from rbs_core.storage.embedded.statements import CREATE_WRITES_VIEW, Statement

# What the largest step of a delete may write to the log.
_DELETE_BYTES = 8 << 20
_SMALL_WRITE_BYTES = 256 << 10
# About what a put of the largest document adds, with its history.
_LARGE_WRITE_BYTES = 3 << 20
_PAGES_IN_A_STEP = 256
_PAGES_IN_A_STEP_WHEN_FULL = 64
_LOCK_WAIT_MILLISECONDS = 5000
_READERS_WAIT_MILLISECONDS = 20


class DiskFull(Exception):
    """The write did not fit, and nothing of it was stored."""


class Writer:
    """The connection that writes. Its methods block, and one thread at a time may call them."""

    def __init__(self, file: Path) -> None:
        self._file = file
        with ExitStack() as on_failure:
            try:
                self._reserve = Reserve(file.parent)
            except OSError as error:
                raise CannotStart(f"Cannot keep data in {file.parent}: {error.strerror}.") from None
            on_failure.callback(self._reserve.close)
            self._reserve.shrink_to(0)
            self.connection = open_writer(file)
            on_failure.pop_all()
        # Otherwise a statement of many rows copies each page that it changes to a temporary file first.
        self.connection.execute("PRAGMA temp_store = MEMORY")
        self.connection.executescript(CREATE_WRITES_VIEW)
        self._page_bytes = self._pragma("page_size")
        # The bytes that may be written before the room is measured again.
        self._secured = 0
        # While the disk is full, the bytes that must fit for it to count as having room again.
        self._wanted = 0
        self._has_written = True
        # Why the disk counts as full, or "".
        self.shortage = ""
        # Whether deleting more would free nothing, as the file cannot give back the pages that are free already.
        self.is_hoarding = False
        self.check_room()

    def close(self) -> None:
        with suppress(sqlite3.Error, OSError), self._using_reserve():
            self._checkpoint()
        self.connection.close()
        self._reserve.close()

    def write(self, statements: Sequence[Statement], size: int) -> None:
        """Commits statements that add about `size` bytes. Raises DiskFull rather than use the reserve."""

        def attempt() -> None:
            if size > self._secured or _file_size_limit() < sys.maxsize:
                self._secure(size)
            self._secured -= size
            self._transact(statements)

        try:
            self._making_room(attempt)
        except (sqlite3.Error, OSError) as error:
            if not _is_lack_of_room(error):
                raise
            self._note_shortage(error, size)
            self._trim_reserve()
            raise DiskFull from error

    def write_with_reserve(self, statements: Sequence[Statement]) -> None:
        """Commits statements on a full disk, and gives back the space that they free."""
        with self._using_reserve():
            self._try_checkpoint()
            try:
                self._transact_in_little_room(statements)
            except sqlite3.Error as error:
                if not _is_lack_of_room(error):
                    raise
                raise DiskFull from error
            self._try_checkpoint()
            with suppress(sqlite3.Error):
                for _ in range(_DELETE_BYTES // self._page_bytes // _PAGES_IN_A_STEP_WHEN_FULL):
                    if not self._drop_free_pages(_PAGES_IN_A_STEP_WHEN_FULL):
                        break
                    self._try_checkpoint()
                self.is_hoarding = self._pragma("freelist_count") * self._page_bytes > _DELETE_BYTES
        self.check_room()

    def check_room(self) -> None:
        """Finds out whether the disk is full, by taking the space that a write would."""
        size = self._wanted or _SMALL_WRITE_BYTES

        def attempt() -> None:
            self._secure(size)
            # The log needs room of its own.
            self._reserve.grow_to(min(self._reserve.size + size, _file_size_limit()))

        try:
            self._making_room(attempt)
        except (sqlite3.Error, OSError) as error:
            if not self.shortage:
                self._note_shortage(error, 0)
        else:
            self.shortage, self._wanted, self.is_hoarding = "", 0, False
        self._trim_reserve()

    def shrink(self) -> bool:
        """Takes some free pages out of the file, and says whether there were any."""
        if not self.shortage:
            return self._drop_free_pages(_PAGES_IN_A_STEP)
        if not self._can_drop_free_pages():
            return False
        with self._using_reserve():
            return self._checkpoint() and self._drop_free_pages(_PAGES_IN_A_STEP_WHEN_FULL)

    def erase(self) -> None:
        """Empties the log. Deleted text is then in no file, as `secure_delete` has overwritten it in the pages."""
        if self._has_written and self.shortage:
            with self._using_reserve():
                self._checkpoint()
        elif self._has_written and self._checkpoint():
            self._trim_reserve()

    def _trim_reserve(self) -> None:
        self._reserve.shrink_to(self._needed_for_deletes())
        self._secured = 0

    def _transact(self, statements: Sequence[Statement]) -> None:
        self._has_written = True
        with self.connection:
            # A lone statement is its own transaction.
            if len(statements) > 1:
                self.connection.execute("BEGIN IMMEDIATE")
            for statement, values in statements:
                self.connection.execute(statement, values)

    def _transact_in_little_room(self, statements: Sequence[Statement]) -> None:
        try:
            self._transact(statements)
        except sqlite3.Error as error:
            if not _is_lack_of_room(error):
                raise
            # Overwriting freed pages takes their size in the log. They leave the file right afterwards anyway.
            self.connection.execute("PRAGMA secure_delete = FAST")
            try:
                self._transact(statements)
            finally:
                self.connection.execute("PRAGMA secure_delete = ON")
                self.connection.execute("PRAGMA shrink_memory")

    def _making_room(self, attempt: Callable[[], None]) -> None:
        """Tries once more after emptying the log, which may hold space that it does not need."""
        try:
            attempt()
        except (sqlite3.Error, OSError) as error:
            if not (_is_lack_of_room(error) and self._has_written):
                raise
            with self._using_reserve():
                self._try_checkpoint()
            attempt()

    def _secure(self, size: int) -> None:
        """Makes the reserve cover a write, or raises OSError."""
        limit = _file_size_limit()
        if self._committed_bytes() + size + _SMALL_WRITE_BYTES > limit:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        needed = self._needed_for_deletes()
        self._reserve.grow_to(min(needed + size + _SMALL_WRITE_BYTES, limit))
        self._secured = self._reserve.size - needed

    def _needed_for_deletes(self) -> int:
        """The bytes that the next checkpoint adds to the file, and those that a delete then adds to the log."""
        committed = self._committed_bytes()
        growth = max(committed - self._file.stat().st_size, 0)
        return growth + min(committed + _SMALL_WRITE_BYTES, _DELETE_BYTES, self._capacity() // 4)

    def _note_shortage(self, error: Exception, size: int) -> None:
        self.shortage, self._secured = getattr(error, "strerror", "") or str(error), 0
        # More than was refused, or the disk would be full and have room by turns.
        self._wanted = min(max(2 * size, 2 * _SMALL_WRITE_BYTES), _LARGE_WRITE_BYTES, self._capacity() // 4)

    @contextmanager
    def _using_reserve(self) -> Iterator[None]:
        """The space is taken again at once, so that whatever has filled the disk does not get it."""
        self._reserve.shrink_to(0)
        self._secured = 0
        try:
            yield
        finally:
            self._reserve.approach(self._needed_for_deletes())

    def _try_checkpoint(self) -> None:
        with suppress(sqlite3.Error):
            self._checkpoint()

    def _checkpoint(self) -> bool:
        """False if a reader, such as an export, still needs the log. Writes do not wait for that."""
        self.connection.execute(f"PRAGMA busy_timeout = {_READERS_WAIT_MILLISECONDS}")
        try:
            self._has_written = bool(self._pragma("wal_checkpoint(TRUNCATE)"))
        finally:
            self.connection.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MILLISECONDS}")
        return not self._has_written

    def _can_drop_free_pages(self) -> bool:
        return bool(self._pragma("freelist_count") and self._pragma("auto_vacuum"))

    def _drop_free_pages(self, most: int) -> bool:
        if not self._can_drop_free_pages():
            return False
        self._has_written = True
        # The statement frees one page at each step, and `execute` would take only the first.
        self.connection.executescript(f"PRAGMA incremental_vacuum({most})")
        return True

    def _committed_bytes(self) -> int:
        return self._pragma("page_count") * self._page_bytes

    def _capacity(self) -> int:
        return min(shutil.disk_usage(self._file).total or sys.maxsize, _file_size_limit())

    def _pragma(self, name: str) -> int:
        return int(self.connection.execute(f"PRAGMA {name}").fetchall()[0][0])


def _file_size_limit() -> int:
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit


def _is_lack_of_room(error: sqlite3.Error | OSError) -> bool:
    """SQLite reports a quota or a limit on a file's size as an I/O error."""
    if isinstance(error, OSError):
        return True
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
