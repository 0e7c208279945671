"""Bounds on what watches hold, each by itself and together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from rbs_core.concurrency.time_slice import SLICE_SECONDS
from rbs_core.model.errors import Overloaded, Refusal

# Finding the largest looks at every watch, so it frees more than one document's room.
_SHARE_TO_KEEP = 0.9


@dataclass(frozen=True)
class WatchLimits:
    """How much memory and time watches may take."""

    max_documents_in_a_watch: int = 100_000
    max_documents_in_a_process: int = 1_000_000
    # Of the changes that wait while a watch reads.
    max_waiting_bytes: int = 8 << 20
    # What an ordered watch reads at once. Without an index, each such read scans the collection.
    documents_in_a_read: int = 5000
    bytes_in_a_read: int = 4 << 20
    # A window that waits for longer behind the others of its collection, twice in a row, is given up.
    max_wait_for_a_refill_seconds: float = 0.5
    # How long a watch sends changes before other calls get a turn.
    slice_seconds: float = SLICE_SECONDS


class Holder(Protocol):
    """A watch as the quota sees it. Its size is the number of documents that it holds."""

    @property
    def project_id(self) -> str: ...

    @property
    def size(self) -> int: ...

    def refuse(self, refusal: Refusal) -> None: ...


class WatchQuota:
    """Counts the documents in all the watches of a process. At the limit, those who hold the most give way."""

    def __init__(self, max_documents: int) -> None:
        self._max_documents = max_documents
        self.documents = 0
        self._holders: set[Holder] = set()

    def add_documents(self, holder: Holder, count: int = 1) -> None:
        """Counts more documents. It may end any watch to make room, and raises if that is the holder."""
        self._holders.add(holder)
        if self.documents + count > self._max_documents:
            refusal = Overloaded(f"this process's watches hold their limit of {self._max_documents} documents")
            self._end_the_largest(refusal)
            if holder not in self._holders:
                raise refusal
        self.documents += count

    def leave(self, holder: Holder) -> None:
        """Frees the room of a watch that has ended."""
        self._holders.discard(holder)
        self.documents -= holder.size

    def _end_the_largest(self, refusal: Refusal) -> None:
        by_project: dict[str, list[Holder]] = defaultdict(list)
        for holder in self._holders:
            by_project[holder.project_id].append(holder)
        fullest = max(by_project.values(), key=lambda holders: sum(holder.size for holder in holders))
        for holder in sorted(fullest, key=lambda holder: holder.size, reverse=True):
            holder.refuse(refusal)
            if self.documents <= self._max_documents * _SHARE_TO_KEEP:
                return
