"""Which transactions may use the reserve while the disk is full."""

from collections.abc import Mapping
from typing import Any

from rbs_core.model.errors import Unavailable
from rbs_core.storage.group_commit import Job
from rbs_core.storage.rows import Row
from rbs_core.storage.transaction import Transaction

FULL_MESSAGE = "the server's disk is full; reads, deletes and logouts still work"

# Small records, such as those of signing in, may add so much in all.
_ALLOWANCE_BYTES = 128 << 10
_SMALL_BYTES = 2 << 10
_ROW_OVERHEAD_BYTES = 100


class SqliteJob(Job):
    """A Job that knows whether it was made within `essential_writes`."""

    is_essential: bool = False


class FullDisk:
    """One spell during which the disk is full."""

    def __init__(self) -> None:
        self._allowance = _ALLOWANCE_BYTES
        self._has_deleted = False
        # Whether an essential write did not fit, and waits for the history to make room.
        self.wants_room = False

    def restricted(self, job: SqliteJob, loaded: Mapping[str, Row]) -> Job:
        """The job, refused if it would take space that deletes need."""

        def decide(transaction: Transaction) -> Any:
            transaction.is_making_room = self._has_deleted
            if job.is_essential:
                self.wants_room = False
            result = job.decide(transaction)
            if any(change.new for change in transaction.changes):
                raise Unavailable(FULL_MESSAGE)
            if transaction.changes:
                self._has_deleted |= any(change.author for change in transaction.changes)
            elif not job.is_essential:
                self._take(sum(_size(row) - _size(loaded.get(key)) for key, row in transaction.writes.items()))
            return result

        return Job(job.keys, decide, job.size, job.is_deferred)

    def _take(self, size: int) -> None:
        # A record that is rewritten, such as a lease, may come out a little longer.
        if size >= _ROW_OVERHEAD_BYTES and size > min(self._allowance, _SMALL_BYTES):
            raise Unavailable(FULL_MESSAGE)
        self._allowance = min(self._allowance - size, _ALLOWANCE_BYTES)


def _size(row: Row | None) -> int:
    return _ROW_OVERHEAD_BYTES + len(row.key) + len(row.data) if row else 0
