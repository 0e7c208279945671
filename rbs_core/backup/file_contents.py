"""Copies the bytes of documents' files into an export, and out of one. They follow all the rows and records."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, aclosing
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO, Self

import msgspec

from rbs_core.backup import file
from rbs_core.backup.summary import Summary
from rbs_core.gateway.file_bytes import DamagedFile, FileBytes
from rbs_core.model.errors import CannotStart, quoted
from rbs_core.storage.rows import Row

ShowBytes = Callable[[int, int | None], None]

_BLOCK_BYTES = 512 << 10
_NOTES = msgspec.json.Decoder(tuple[str, bytes])


class NotedFiles(ABC):
    """Notes the files of a snapshot on disk, so that their bytes can be copied after it has ended."""

    def __init__(self) -> None:
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._stack.close()

    @cached_property
    def _notes(self) -> IO[bytes]:
        return self._stack.enter_context(TemporaryFile(prefix="rbs-export-"))

    def note(self, rows: Iterable[Row]) -> None:
        """Remembers those that have a file."""
        for row in rows:
            if row.file:
                self._notes.write(msgspec.json.encode((row.key, row.file)) + b"\n")

    def noted(self) -> Iterator[tuple[str, bytes]]:
        """The key of each noted document, and the record of its file."""
        self._notes.seek(0)
        return map(_NOTES.decode, self._notes)

    @abstractmethod
    async def write_to(self, writer: file.Writer, summary: Summary) -> None:
        """Adds the lines of every noted file."""


class FileExport(NotedFiles):
    """Copies the bytes of files into an export, once `end_snapshot` has let the store move on.

    `report` is told of each file that is damaged or missing. Only with `skip_damaged` does the export then succeed.
    """

    def __init__(
        self,
        source: FileBytes,
        end_snapshot: Callable[[], Awaitable[object]],
        report: Callable[[str], None],
        show_progress: Callable[[], AbstractContextManager[ShowBytes]],
        *,
        skip_damaged: bool = False,
    ) -> None:
        super().__init__()
        self._source = source
        self._end_snapshot = end_snapshot
        self._report = report
        self._show_progress = show_progress
        self._bytes_done = 0
        self._skip_damaged = skip_damaged

    async def write_to(self, writer: file.Writer, summary: Summary) -> None:
        """Adds the bytes of every noted file."""
        if not summary.files:
            return
        await self._end_snapshot()
        await asyncio.to_thread(writer.begin_files)
        with self._show_progress() as show:
            for key, record in self.noted():
                try:
                    await self._copy(key, record, writer, show)
                except DamagedFile as damage:
                    self._report(f"{file_named(key)}: {damage}.")
                    await asyncio.to_thread(writer.add, [file.LostFile(key)])
                    summary.lost_files += 1
        if summary.lost_files and not self._skip_damaged:
            raise CannotStart(
                f"The export failed, as {summary.lost_files:,} of {summary.files:,} files are damaged or missing. "
                "Check --files-url. To export their documents without them, add --skip-damaged-files."
            )

    async def _copy(self, key: str, record: bytes, writer: file.Writer, show: ShowBytes) -> None:
        if self._skip_damaged:
            # A line cannot be taken back, so the file is checked before any of it is written.
            async for _ in self._source.read(record):
                continue
        bytes_before = self._bytes_done
        async with aclosing(self._source.read(record)) as blocks:
            async for block in blocks:
                starts = range(0, len(block), _BLOCK_BYTES)
                lines = [file.FileBlock(key, block[start : start + _BLOCK_BYTES]) for start in starts]
                await asyncio.to_thread(writer.add, lines)
                self._bytes_done += len(block)
                show(self._bytes_done, None)
        if self._bytes_done == bytes_before:
            await asyncio.to_thread(writer.add, [file.FileBlock(key, b"")])


async def bytes_in(lines: Iterator[file.FileBlock]) -> AsyncIterator[bytes]:
    """The blocks of a file that is within an export."""
    for line in lines:
        if line.data:
            yield line.data


async def import_file(target: FileBytes, key: str, row: Row | None, blocks: AsyncIterable[bytes]) -> None:
    """Stores the bytes of one imported document's file."""
    try:
        if row is None or row.file is None:
            raise DamagedFile("no document has it")
        await target.write(row.file, blocks)
    except DamagedFile as damage:
        raise CannotStart(
            f"The export is damaged. {file_named(key)}: {damage}. "
            "No server starts on this store until an import succeeds."
        ) from None


def file_named(key: str) -> str:
    """How a message starts that is about a document's file."""
    project_id, _, path = key.partition("/")
    return f"The file of {msgspec.json.encode('/' + path).decode()} in the project {quoted(project_id)}"
