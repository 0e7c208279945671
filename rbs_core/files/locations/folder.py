"""A location in a folder.

It does not use obstore, whose local store never syncs, and hides from its listings the drafts that a kill leaves.
"""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BufferedWriter, FileIO
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache

from rbs_core.files.locations.interface import LocationFailed, MissingBytes
from rbs_core.storage.atomic_file import atomic_file, sync_folder

T = TypeVar("T")

# A block waits in memory for its reader, so blocks grow only while each is taken quickly.
_LEAST_BLOCK_BYTES = 64 << 10
_MOST_BLOCK_BYTES = 1 << 20
_QUICK_SECONDS = 0.05
# Handing a read to a thread costs more than the rest of a small download, so recent small reads are kept.
_CACHED_READ_BYTES = 128 << 10
_CACHE_BYTES = 16 << 20
_BYTES_IN_AN_ENTRY = 400
_THREADS = 16


class FolderLocation:
    """The Location of a file:// URL. Its threads are its own, so that a slow disk holds up nothing else."""

    def __init__(self, root: Path) -> None:
        self.description = str(root)
        self._root = root
        self._readers = ThreadPoolExecutor(_THREADS, "file-reader")
        # Apart, so that no download waits for the syncs of uploads.
        self._writers = ThreadPoolExecutor(_THREADS, "file-writer")
        self._durable_folders: set[Path] = set()
        self._recent: LRUCache[tuple[str, int, int], bytes] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda data: len(data) + _BYTES_IN_AN_ENTRY
        )

    async def write_stream(self, name: str, blocks: AsyncIterable[bytes]) -> None:
        # The last block is written together with the syncs, so a small file takes one turn of a thread.
        draft, last = _Draft(self._root / name, self._prepare_folder), b""
        writing: asyncio.Task[None] | None = None
        try:
            async for block in blocks:
                if last:
                    if writing:
                        await writing
                    writing = asyncio.create_task(_run(self._writers, draft.append, last))
                last = block
            if writing:
                await writing
            await _run(self._writers, draft.finish, last)
            # It may stand in for a damaged stream that was just read.
            self._recent.pop((name, 0, draft.size), None)
        except BaseException:
            if writing:
                await asyncio.gather(writing, return_exceptions=True)
            self._writers.submit(draft.close)
            raise

    async def read_stream(self, name: str, start: int, end: int) -> AsyncGenerator[bytes]:
        if start == end:
            return
        if end - start <= _CACHED_READ_BYTES:
            data = self._recent.get((name, start, end))
            if data is None:
                data = self._recent[name, start, end] = await _run(
                    self._readers, _read_once, self._root / name, start, end
                )
            yield data
            return
        with await _run(self._readers, _open, self._root / name) as file:
            position, size = start, _LEAST_BLOCK_BYTES
            while position < end:
                stop, began_at = min(position + size, end), time.monotonic()
                yield await _run(self._readers, _read, file, position, stop)
                was_quick = time.monotonic() - began_at < _QUICK_SECONDS
                position = stop
                size = min(size * 2, _MOST_BLOCK_BYTES) if was_quick else max(size // 2, _LEAST_BLOCK_BYTES)

    async def put(self, name: str, data: bytes) -> None:
        await _run(self._writers, _put, self._root, self._root / name, data)

    async def get(self, name: str) -> bytes | None:
        return await _run(self._readers, _get, self._root / name)

    async def names_in(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in await _run(self._readers, _file_names, self._root / folder)]

    async def streams_in(self, folder: str) -> list[str]:
        return await self.names_in(folder)

    async def delete(self, name: str) -> None:
        await self.remove([name])

    async def remove(self, names: Sequence[str], sizes: Mapping[str, int] | None = None) -> None:
        await _run(self._writers, _remove, [self._root / name for name in names])

    def _prepare_folder(self, folder: Path) -> None:
        if folder not in self._durable_folders or not folder.is_dir():
            _make_folder(self._root, folder)
            self._durable_folders.add(folder)


async def _run(threads: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> T:
    try:
        return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
    except OSError as error:
        raise LocationFailed(str(error), is_lasting=True) from error


class _Draft:
    """A stream that is being written. It has its final name at once, as nothing refers to it until it is finished."""

    def __init__(self, path: Path, prepare_folder: Callable[[Path], None]) -> None:
        self._path = path
        self._prepare_folder = prepare_folder
        self._file: BufferedWriter | None = None
        self.size = 0

    def append(self, block: bytes) -> None:
        self.size += self._opened().write(block)

    def finish(self, block: bytes) -> None:
        with self._opened() as file:
            self.size += file.write(block)
            file.flush()
            os.fsync(file.fileno())
        sync_folder(self._path.parent)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _opened(self) -> BufferedWriter:
        if self._file is None:
            self._prepare_folder(self._path.parent)
            self._file = open(self._path, "wb", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
        return self._file


def _make_folder(root: Path, folder: Path) -> None:
    """Durably, also if another thread or process has just made it."""
    if folder != root:
        _make_folder(root, folder.parent)
    elif root.is_dir():
        return
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    sync_folder(folder.parent)


def _open(path: Path) -> FileIO:
    try:
        return FileIO(path)
    except FileNotFoundError:
        raise MissingBytes from None


def _read(file: FileIO, start: int, end: int) -> bytes:
    data = os.pread(file.fileno(), end - start, start)
    if len(data) < end - start:
        raise MissingBytes
    return data


def _read_once(path: Path, start: int, end: int) -> bytes:
    with _open(path) as file:
        return _read(file, start, end)


def _put(root: Path, path: Path, data: bytes) -> None:
    _make_folder(root, path.parent)
    with atomic_file(path) as draft:
        draft.write(data)


def _get(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _file_names(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir() if path.is_file()]
    except FileNotFoundError:
        return []


def _remove(paths: list[Path]) -> None:
    changed = set()
    for path in paths:
        with suppress(FileNotFoundError):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
            changed.add(path.parent)
    for folder in changed:
        sync_folder(folder)
