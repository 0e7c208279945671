"""A change as watches take it, and what they must offer to be given changes."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Protocol

from rbs_core.documents.queries.fields import Document
from rbs_core.live import frames

_REWIND_FIELD = b'"rewind":true,'
_OVERHEAD_BYTES = 500


class Update:
    """One version of a document, or None for a deleted one. It is parsed and encoded once, however many watch it."""

    def __init__(self, key: str, document: Document | None, version: str, *, is_rewind: bool = False) -> None:
        self.key = key
        self.collection_key = key.rpartition("/")[0]
        self.document = document
        self.version = version
        # About what it takes in memory.
        self.size = _OVERHEAD_BYTES + (len(document.row.data) if document else 0)
        self._fields = _REWIND_FIELD if is_rewind else b""

    @cached_property
    def set_suffix(self) -> bytes:
        assert self.document is not None
        return self._fields + frames.set_suffix(self.document.row)

    @cached_property
    def removed_suffix(self) -> bytes:
        return self._fields + frames.removed_suffix(self.key)


class Watcher(Protocol):
    """What the feed tells of changes."""

    def gathering(self) -> AbstractContextManager[object]:
        """Stands around each run of updates, whose frames can then be written together."""

    def on_update(self, update: Update) -> None:
        """A document that it watches, or that its rules look up, has changed."""

    def on_gap(self) -> None:
        """Changes may have been missed, or it cannot be kept up with them."""
