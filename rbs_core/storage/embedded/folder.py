"""The data folder: one server at a time, and nothing for git."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rbs_core.model.errors import CannotStart
from rbs_core.storage.embedded.database import FILE_NAME, ROWS_IN_FORMAT_1, open_reader
from rbs_core.storage.rows import range_beneath


def holds_a_store(folder: Path) -> bool:
    """Whether the SQLite file exists."""
    return os.path.isfile(folder / FILE_NAME)


def was_served_in_format_1(folder: Path) -> bool:
    """False also for a file that cannot be read, which opening the store then explains."""
    if holds_a_store(folder):
        with suppress(sqlite3.Error), closing(open_reader(folder / FILE_NAME)) as connection:
            if connection.execute("PRAGMA user_version").fetchone() == (1,):
                projects = connection.execute(
                    f"{ROWS_IN_FORMAT_1} WHERE key > ? AND key < ?", range_beneath("#project")
                )
                return bool(projects.fetchall())
    return False


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Creates the folder and keeps other servers out. The system frees the lock however the process ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _hide_from_git(folder)
        lock = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise CannotStart(f"Cannot keep data in {folder}: {error.strerror}. Choose another with --data.") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(
                f"The data in {folder.resolve()} is locked: it is in use by another rbs-core. "
                "Stop that one, or choose another folder with --data."
            ) from None
        yield
    finally:
        os.close(lock)


def _hide_from_git(folder: Path) -> None:
    """An operator's own .gitignore stays, and a folder that holds the whole project does not hide that."""
    file = folder / ".gitignore"
    if not file.exists():
        holds_the_project = Path.cwd().is_relative_to(folder.resolve())
        names = f"/{FILE_NAME}*\n/secret\n/lock\n/reserve\n/files\n/checkpoints\n"
        file.write_text(names if holds_the_project else "*\n")
