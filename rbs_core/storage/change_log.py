"""Which records of the change log a read returns and a trim drops. Each backend adds the three queries."""

from abc import ABC, abstractmethod
from itertools import takewhile
from typing import NamedTuple

from rbs_core.storage.rows import Record
from rbs_core.storage.transaction import MAX_RECORD_BYTES, in_chunks

# Past every record.
END_OF_LOG = 2**62
END_OF_TIME = 2**62


class RecordMetadata(NamedTuple):
    """A record without its changes."""

    position: int
    written_at: int
    size: int


class ChangeLog(ABC):
    """Implements `Store.list_records`, `Store.changes` and `Store.trim`."""

    async def list_records(self, after: int, limit: int) -> list[RecordMetadata]:
        return await self._list_records(after, END_OF_LOG, limit)

    async def changes(self, after: int, limit: int) -> list[Record]:
        found = await self._list_records(after, END_OF_LOG, limit)
        if not found:
            return []
        fitting, _ = next(in_chunks(found, lambda record: record.size, limit, MAX_RECORD_BYTES))
        return await self._read_records(after, fitting[-1].position)

    async def trim(self, position: int, older_than: int, limit: int) -> int:
        oldest = await self._list_records(0, position, limit)
        expired = list(takewhile(lambda record: record.written_at < older_than, oldest))
        if not expired:
            return 0
        fitting, _ = next(in_chunks(expired, lambda record: record.size, limit, MAX_RECORD_BYTES))
        await self._delete_records(fitting[-1].position)
        return len(fitting)

    @abstractmethod
    async def _list_records(self, after: int, last: int, limit: int) -> list[RecordMetadata]:
        """The first records past the position `after` and up to `last`, in order."""

    @abstractmethod
    async def _read_records(self, after: int, last: int) -> list[Record]:
        """All records past the position `after` and up to `last`, in order."""

    @abstractmethod
    async def _delete_records(self, last: int) -> None:
        """Deletes the records up to this position."""
