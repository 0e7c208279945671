"""Gives a backup its files. Their bytes lie beside its export, so that all backups share one copy."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from itertools import islice

from rbs_core.backup import file
from rbs_core.backup.file_contents import NotedFiles, file_named
from rbs_core.backup.repository import Repository
from rbs_core.backup.summary import Summary
from rbs_core.documents.stored_files import file_of
from rbs_core.files.locations.interface import LocationFailed
from rbs_core.gateway.file_bytes import DamagedFile, FileBytes
from rbs_core.storage.rows import Row

FILES_AT_ONCE = 8


class SharedFiles(NotedFiles):
    """Reads back each file at the repository, and copies those that are not whole there.

    A file that the store has lost is left out, since a backup of all the rest is better than none.
    """

    def __init__(
        self, source: FileBytes, repository: Repository, end_snapshot: Callable[[], Awaitable[object]]
    ) -> None:
        super().__init__()
        self._source = source
        self._repository = repository
        self._end_snapshot = end_snapshot
        self.total_bytes = 0
        self.first_damage = ""

    async def write_to(self, writer: file.Writer, summary: Summary) -> None:
        await self._end_snapshot()
        noted: Iterator[tuple[str, bytes]] = self.noted()
        while some := list(islice(noted, FILES_AT_ONCE)):
            # Files with the same bytes have the same place, so they take turns.
            locks: dict[str, asyncio.Lock] = {}
            lines = await asyncio.gather(*(self._store(key, record, locks) for key, record in some))
            summary.lost_files += sum(isinstance(line, file.LostFile) for line in lines)
            await asyncio.to_thread(writer.add, lines)

    async def _store(
        self, key: str, record: bytes, locks: dict[str, asyncio.Lock]
    ) -> file.FileReference | file.LostFile:
        stored = file_of(Row(key, file=record))
        assert stored
        reference = file.FileReference(key, stored.sha256, stored.size)
        try:
            async with locks.setdefault(stored.sha256, asyncio.Lock()):
                if not await self._repository.has_whole(reference):
                    await self._copy(record, reference)
        except DamagedFile as damage:
            self.first_damage = self.first_damage or f"{file_named(key)}: {damage}."
            return file.LostFile(key)
        self.total_bytes += stored.size
        return reference

    async def _copy(self, record: bytes, reference: file.FileReference) -> None:
        async with aclosing(self._source.read(record)) as blocks:
            await self._repository.write_file(reference, blocks)
        if not await self._repository.has_whole(reference):
            raise LocationFailed("a file that was written there read back as other bytes")
