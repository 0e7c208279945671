"""The backups at one location.

rbs-backups.json             the mark, which says whose they are
rbs-exports/<name>.gz        an export, which refers to its files by their SHA-256
rbs-files/<xx>/<sha256>      the bytes of a file, which all backups share
rbs-catalog/<name>.json      written last, once all of the backup has been read back

Only names of exactly these forms are ever deleted.
"""

import asyncio
import hashlib
import io
import re
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Sequence
from contextlib import aclosing, suppress
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from rbs_core.backup.file import DamagedExport, FileReference
from rbs_core.files.locations.interface import MissingBytes
from rbs_core.files.locations.opening import open_location
from rbs_core.model.clock import SECOND

T = TypeVar("T")

MARK = "rbs-backups.json"

_TIMEOUT_SECONDS = 10
_ENTRIES_AT_ONCE = 16
_NAME = r"\d{8}T\d{6}Z-\d+"
_ENTRY = re.compile(rf"rbs-catalog/({_NAME})\.json", re.ASCII)
_EXPORT = re.compile(rf"rbs-exports/({_NAME})\.gz", re.ASCII)
_FILE = re.compile(r"rbs-files/([0-9a-f]{2})/(\1[0-9a-f]{62})")


class Backup(Struct, frozen=True, rename="camel"):
    """A backup's entry in the catalog. The names of its fields are a stored format."""

    name: str
    made_at: str
    export_bytes: Annotated[int, Meta(ge=0)]
    file_bytes: int = 0


class Repository:
    """Reads, writes and deletes backups. Every method raises LocationFailed if the location does."""

    def __init__(self, url: str, flag: str = "--backup-url (RBS_BACKUP_URL)") -> None:
        self.location = open_location(url, flag, _TIMEOUT_SECONDS)

    async def names(self) -> list[str]:
        """Those in the catalog, newest first. They go by their numbers, as a clock may have been set back."""
        found = map(_ENTRY.fullmatch, await self.location.names_in("rbs-catalog"))
        return sorted((match[1] for match in found if match), key=_number_in, reverse=True)

    async def next_name(self, now: int) -> str:
        number = max(map(_number_in, await self.names()), default=0) + 1
        return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(now // SECOND))}-{number}"

    async def entry(self, name: str) -> Backup:
        """Raises DamagedExport if it cannot be read."""
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            backup = msgspec.json.decode(await self.location.get(_entry_of(name)) or b"", type=Backup)
            if backup.name == name:
                return backup
        raise DamagedExport(f"The backup {name} is damaged: its entry in the catalog cannot be read.")

    async def backups(self) -> list[Backup]:
        """The entries that can be read, newest first."""

        async def read(name: str) -> Backup | None:
            with suppress(DamagedExport):
                return await self.entry(name)
            return None

        names, found = await self.names(), []
        for start in range(0, len(names), _ENTRIES_AT_ONCE):
            found += await asyncio.gather(*map(read, names[start : start + _ENTRIES_AT_ONCE]))
        return [backup for backup in found if backup]

    async def add(self, backup: Backup) -> None:
        """Makes a backup count."""
        await self.location.put(_entry_of(backup.name), msgspec.json.encode(backup) + b"\n")

    async def drop(self, name: str) -> None:
        """Takes a backup out of the catalog. `remove_unlisted_exports` then deletes its export."""
        await self.location.delete(_entry_of(name))

    async def write_export(self, name: str, blocks: AsyncIterable[bytes]) -> None:
        await self.location.write_stream(_export_of(name), blocks)

    async def read_export(self, backup: Backup, read: Callable[[io.BufferedReader], T]) -> T:
        """Calls `read` in a thread, with the export as a stream."""
        async with aclosing(self.location.read_stream(_export_of(backup.name), 0, backup.export_bytes)) as blocks:
            try:
                return await asyncio.to_thread(read, io.BufferedReader(_BlockingStream(blocks)))
            except MissingBytes:
                raise DamagedExport(f"The backup {backup.name} is damaged: its export is missing or short.") from None

    async def remove_unlisted_exports(self) -> None:
        """Deletes the exports of backups that were dropped, or never finished."""
        listed = set(await self.names())
        found = map(_EXPORT.fullmatch, await self.location.streams_in("rbs-exports"))
        await self.location.remove([match[0] for match in found if match and match[1] not in listed])

    async def write_file(self, file: FileReference, blocks: AsyncIterable[bytes]) -> None:
        await self.location.write_stream(_file_of(file.sha256), blocks)

    def read_file(self, file: FileReference) -> AsyncGenerator[bytes]:
        return self.location.read_stream(_file_of(file.sha256), 0, file.size)

    async def has_whole(self, file: FileReference) -> bool:
        """Reads all of the file's bytes to find out."""
        digest = hashlib.sha256()
        with suppress(MissingBytes):
            async for block in self.read_file(file):
                digest.update(block)
        return digest.hexdigest() == file.sha256

    async def files_starting_with(self, prefix: str) -> list[str]:
        """The SHA-256 of each stored file whose first two digits are these."""
        found = map(_FILE.fullmatch, await self.location.streams_in(f"rbs-files/{prefix}"))
        return [match[2] for match in found if match]

    async def remove_files(self, digests: Sequence[str]) -> None:
        await self.location.remove([_file_of(digest) for digest in digests])


class _BlockingStream(io.RawIOBase):
    """Lets another thread read blocks that arrive on this event loop."""

    def __init__(self, blocks: AsyncGenerator[bytes]) -> None:
        self._blocks = blocks
        self._loop = asyncio.get_running_loop()
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "memoryview") -> int:  # type: ignore[override]
        if count := self._block.readinto(buffer):
            return count
        self._block = io.BytesIO(asyncio.run_coroutine_threadsafe(self._next_block(), self._loop).result())
        return self._block.readinto(buffer)

    async def _next_block(self) -> bytes:
        return await anext(self._blocks, b"")


def _number_in(name: str) -> int:
    return int(name.rpartition("-")[2])


def _entry_of(name: str) -> str:
    return f"rbs-catalog/{name}.json"


def _export_of(name: str) -> str:
    return f"rbs-exports/{name}.gz"


def _file_of(digest: str) -> str:
    return f"rbs-files/{digest[:2]}/{digest}"
