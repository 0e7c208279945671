"""Finds one document's changes without reading the whole change log.

A row names its latest change by its version, and each change names the one before it in the same way. So a create, and
an update of a small document, need no entry in an index. A record is tagged only for its deletes, where that chain
ends, and for its deltas, which are followed forwards. A tag is a hash, and so gives no path away.
"""

import hashlib
from collections.abc import Collection, Iterable
from typing import Protocol

from rbs_core.storage.rows import Change, Record, Row


class ChangeIndex(Protocol):
    """Searches the settled records past the position `after`, and up to `last` where that is given."""

    async def record_with(self, version: str, after: int, last: int) -> Record | None:
        """The record that holds the change which made this version."""

    async def first_written_after(self, moment: int, after: int, last: int) -> int | None:
        """The position of the first record that was written later than `moment`."""

    async def tagged(self, tags: Collection[int], after: int, limit: int) -> list[Record]:
        """The first records with any of these tags. They stop early, as those of `Store.changes` do."""

    async def last_tagged(self, tag: int, after: int, last: int) -> Record | None:
        """The last record with this tag."""

    async def first_positions(self, tags: Collection[int], after: int, moment: int) -> dict[int, int]:
        """For each tag that a record written later than `moment` has, the position of the first such record."""


def delta_tag(key: str) -> int:
    """Marks a record that holds a delta of this document."""
    return _tag(f"delta {key}")


def delete_tag(key: str) -> int:
    """Marks a record in which this document is deleted."""
    return _tag(f"delete {key}")


def lapse_tag(row: Row) -> int:
    """Marks the record in which this document went with a deadline, a socket or an account.

    One that is created again at the same path has another `order`, and so another tag.
    """
    return _tag(f"lapse {row.order} {row.key}")


def tags_in(changes: Iterable[Change]) -> set[int]:
    """The tags of a record that holds these changes."""
    tags = set()
    for change in changes:
        if change.delta:
            tags.add(delta_tag(change.key))
        elif change.old and not change.new:
            tags.add(delete_tag(change.key))
            if change.author is None or change.cause == "account":
                tags.add(lapse_tag(change.old))
    return tags


def _tag(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
