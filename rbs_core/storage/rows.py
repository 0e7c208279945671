"""All that must last is a row: documents, and core's own records alike.

A document's key is its project's id and its path. System keys start with #, which no project's id holds.
Keys and orders compare by code point.
"""

import hashlib
from collections.abc import Iterable
from operator import attrgetter
from typing import Literal

import msgspec
from msgspec import Struct

from rbs_core.model.path import Path

# Sorts after every key.
LAST_KEY = "\U0010ffff" * 2


class Row(Struct, frozen=True, array_like=True, gc=False):
    """What a backend stores under one key."""

    key: str
    data: bytes = b""
    # The rows of a group can be scanned by `order`, which is unique within it. "" is no group.
    group: str = ""
    order: str = ""
    # A document's updateToken.
    version: str = ""
    created_at: int = 0
    updated_at: int = 0
    # When the row is to be swept.
    deadline: int | None = None
    # The record of a document's file, as documents/stored_files.py encodes it.
    file: bytes | None = None


class RowMetadata(Struct, frozen=True, gc=False):
    """A row without its data, so that a range costs the same however large its rows are."""

    key: str
    order: str
    version: str
    deadline: int | None
    size: int


class Author(Struct, frozen=True, array_like=True, gc=False):
    """Who made a change."""

    identity: str
    user_id: str


class Delta(Struct, frozen=True, array_like=True, gc=False):
    """Gives a change's old data to whoever has its new data."""

    frame: bytes
    # The bytes of both.
    size: int


# Why a change was made, if not for its own sake: by a rewind, or by the deletion of an account.
Cause = Literal["", "rewind", "account"]


class Change(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One document before and after one write."""

    key: str
    old: Row | None
    new: Row | None
    version: str
    at: int
    # None for an expiry, and for a delete that a closed socket causes.
    author: Author | None
    cause: Cause = ""
    # Only in the log, whose rows then lack their data. See deltas.py.
    delta: Delta | None = None


class Record(Struct, frozen=True):
    """An entry of the change log. Positions rise in the order in which each document's changes were committed."""

    position: int
    encoded: bytes

    def changes(self) -> list[Change]:
        """Its changes as they are stored. A reader that needs their data passes them to `versions.in_full`."""
        return msgspec.msgpack.decode(self.encoded, type=list[Change])


def bytes_in(rows: Iterable[Row]) -> int:
    """The size of these rows' data together."""
    return sum(map(len, map(attrgetter("data"), rows)))


def is_live(row: Row | RowMetadata, now: int) -> bool:
    """Whether the row's deadline, if it has one, is still to come."""
    return row.deadline is None or row.deadline > now


def document_key(project_id: str, path: Path) -> str:
    """The key of a document's row."""
    return project_id + path.text


def project_id_in(key: str) -> str:
    """The project that a document's key names."""
    return key[: key.index("/")]


def path_in(key: str) -> Path:
    """The path that a document's key names."""
    return Path.trusted(key[key.index("/") :])


def system_key(kind: str, *parts: str) -> str:
    """The key of one of core's own records. The parts may be anyone's text, of any length."""
    return f"#{kind}/{hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).hexdigest()}"


def is_system_key(key: str) -> bool:
    """Whether the key is that of one of core's own records, and not a document's."""
    return key.startswith("#")


def range_starting_with(prefix: str) -> tuple[str, str]:
    """The exclusive bounds of every key that starts with `prefix`, or is it."""
    start = prefix[:-1] + chr(ord(prefix[-1]) - 1) + LAST_KEY if prefix else ""
    return start, prefix + LAST_KEY


def range_beneath(key: str) -> tuple[str, str]:
    """The exclusive bounds of every key that starts with `key` and a slash: "0" is the character after "/"."""
    return key + "/", key + "0"
