"""Opens the SQLite file, and creates its tables or brings those of an older version up to date."""

import logging
import sqlite3
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from rbs_core.model.errors import CannotStart
from rbs_core.storage.embedded.change_index import create_change_index
from rbs_core.storage.format import FORMAT_VERSION, refuse_newer

logger = logging.getLogger(__name__)

FILE_NAME = "rbs.sqlite3"
ROWS = "SELECT key, data, grp, ord, token, created_at, updated_at, deadline, file FROM rows"
ROWS_IN_FORMAT_1 = ROWS.replace(", file ", " ")
LAST_POSITION = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'changes'"
CLOCK = "SELECT seconds, tick FROM clock"

# `data` comes after the metadata, which is then read without its overflow pages.
_CREATE_TABLES = """
CREATE TABLE rows (
    key TEXT PRIMARY KEY NOT NULL,
    grp TEXT NOT NULL,
    ord TEXT NOT NULL,
    token TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    deadline INTEGER,
    data BLOB NOT NULL
);
CREATE INDEX rows_by_order ON rows (grp, ord) WHERE grp != '';
CREATE INDEX rows_by_deadline ON rows (deadline) WHERE deadline IS NOT NULL;
CREATE TABLE changes (position INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE clock (seconds INTEGER NOT NULL, tick INTEGER NOT NULL);
INSERT INTO clock VALUES (0, 0);
"""

# Queries look for substrings of a document's text. Format 1 kept the spelling of an export that someone had edited.
_RESPELL_DOCUMENTS = "UPDATE rows SET data = respelt(data) WHERE key NOT LIKE '#%' AND data != respelt(data);"

# By the format version that needs them. Each commits with its number as `user_version`, so a kill undoes it whole.
# A version without a step only raises that number, which makes an older rbs-core refuse the file.
_STEPS = {1: _CREATE_TABLES, 2: f"ALTER TABLE rows ADD COLUMN file BLOB; {_RESPELL_DOCUMENTS}"}


def open_writer(file: Path) -> sqlite3.Connection:
    """Opens the connection that writes, with the schema up to date."""
    try:
        # SQLite gives its other files the mode of this one.
        file.touch(mode=0o600)
        connection = sqlite3.connect(file, isolation_level=None, check_same_thread=False, cached_statements=512)
        with ExitStack() as on_failure:
            on_failure.callback(connection.close)
            _prepare(connection, file)
            on_failure.pop_all()
    except (sqlite3.Error, OSError) as error:
        raise CannotStart(f"Cannot open {file}: {error}.") from None
    return connection


def open_reader(file: Path) -> sqlite3.Connection:
    """Opens a connection that cannot write."""
    connection = sqlite3.connect(file, isolation_level=None)
    connection.execute("PRAGMA query_only = ON")
    connection.execute("PRAGMA cache_size = -16384")
    return connection


def check_version(connection: sqlite3.Connection, file: Path) -> int:
    """Gives the file's format version, and refuses a newer one."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    refuse_newer(str(file), version)
    return version


def _prepare(connection: sqlite3.Connection, file: Path) -> None:
    version = check_version(connection, file)
    # It takes effect in a new file at once, and in an older one at the next VACUUM.
    if not _gives_space_back(connection):
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    # On macOS, a plain fsync leaves the data in the drive's cache.
    connection.execute("PRAGMA fullfsync = ON")
    connection.execute("PRAGMA cache_size = -16384")
    connection.execute("PRAGMA wal_autocheckpoint = 4000")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
    connection.create_function("respelt", 1, _respelt, deterministic=True)
    for number in range(version + 1, FORMAT_VERSION + 1):
        connection.executescript(f"BEGIN; {_STEPS.get(number, '')} PRAGMA user_version = {number}; COMMIT;")
    create_change_index(connection)
    if not _gives_space_back(connection):
        _rewrite(connection, file)


def _gives_space_back(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA auto_vacuum").fetchone()[0])


def _rewrite(connection: sqlite3.Connection, file: Path) -> None:
    """VACUUM is one transaction, so a kill undoes it whole. It keeps the inode, by which files know their store."""
    logger.warning("Rewriting %s once, so that it can shrink.", file)
    try:
        connection.execute("VACUUM")
    except sqlite3.OperationalError as error:
        logger.warning(
            "Cannot rewrite it: %s. That takes as much free space as the file, both beside it and in TMPDIR. "
            "Until a later start has that, the file does not shrink, and what was deleted earlier may remain in it.",
            error,
        )
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def _respelt(data: bytes) -> bytes:
    """JSON as a put spells it. What cannot be parsed stays as it is."""
    try:
        return msgspec.json.encode(msgspec.json.decode(data))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return data
