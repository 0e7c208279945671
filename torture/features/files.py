"""A download is the old file or the new, whole. Bytes stay while a document needs them, and no longer."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from math import inf
from random import Random
from time import monotonic

from msgspec import Struct

from torture.client import Client, Unanswered
from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import History, Write
from torture.project import PHOTOS
from torture.timeline import active
from torture.versions import Documents

# The first few change all the time, and the others keep their bytes through many faults.
_PATHS = [f"{PHOTOS}/p{number}" for number in range(32)]
_BUSY_PATHS = _PATHS[:4]
_BLOCK_BYTES = 50_000
# A clock that was ahead by more than this may put off a removal past the end of the run.
_LONGEST_WAIT_SECONDS = 10


class Download(Struct):
    counted_as = "downloads"

    path: str
    began: float
    ended: float
    # The upload that its first line names, or None for a 404.
    op: str | None
    is_whole: bool


class LastDownload(Struct):
    """Of a document that exists at the end."""

    path: str
    # None if it failed.
    download: Download | None


class Blob(Struct):
    """Bytes that are at the location at the end."""

    name: str
    op: str


def content_of(op: str) -> bytes:
    random = Random(op)
    return f"{op}\n".encode() + random.randbytes(random.choice((0, 100, 5000, 20_000, 300_000)))


def op_in(content: bytes) -> str:
    return content[:30].partition(b"\n")[0].decode(errors="replace")


async def download(client: Client, core: Core, path: str, *, as_admin: bool = False) -> Download:
    began = monotonic()
    content = await client.download(core, path, as_admin=as_admin)
    op = None if content is None else op_in(content)
    return Download(path, began, monotonic(), op, op is None or content == content_of(op))


class Files(Feature):
    def operations(self) -> dict[Operation, float]:
        return {self._upload_and_download: 1, self._download: 1, self._delete: 0.2, self._break_off: 0.1}

    def is_warm(self) -> bool:
        return len({each.op for each in self._history.all(Download)}) > 2

    async def probe(self, core: Core) -> None:
        await self._upload(core, _PATHS[0])
        self._history.add(await download(self._client, core, _PATHS[0]))

    async def read_the_end(self) -> None:
        paths = [path for path in _PATHS if path in self._history.documents]
        self._history.replace(LastDownload, [LastDownload(path, await self._last_download(path)) for path in paths])
        # S3 holds a blob as numbered parts.
        names = sorted(name for name in await self._facilities.stored_files() if name.startswith("files/"))
        first_parts = {name.split("/")[2]: name for name in reversed(names)}
        blobs = []
        for name in first_parts.values():
            with suppress(FileNotFoundError):
                content = await (await self._facilities.files.get_async(name)).bytes_async()
                blobs.append(Blob(name, op_in(bytes(content))))
        self._history.replace(Blob, blobs)

    async def _last_download(self, path: str) -> Download | None:
        try:
            return await download(self._client, self._cores[-1], path)
        except Unanswered:
            return None

    async def _upload_and_download(self, random: Random, cores: Sequence[Core]) -> None:
        path = _choose(random)
        await self._upload(cores[0], path)
        self._history.add(await download(self._client, cores[-1], path))

    async def _download(self, random: Random, cores: Sequence[Core]) -> None:
        self._history.add(await download(self._client, cores[0], _choose(random)))

    async def _upload(self, core: Core, path: str) -> None:
        write = self._begin(Write(next(self._names), "put", path, monotonic()))
        content = content_of(write.op)
        reply = await self._client.upload(core, path, {"op": write.op}, _slowly(content), len(content))
        write.acknowledge(reply.response)

    async def _break_off(self, random: Random, cores: Sequence[Core]) -> None:
        """The caller hangs up before the last byte."""
        write = self._begin(Write(next(self._names), "put", _choose(random), monotonic()))

        async def all_but_the_end() -> AsyncIterator[bytes]:
            async for block in _slowly(content_of(write.op)[:-1]):
                yield block
            await asyncio.Future()

        with suppress(TimeoutError):
            async with asyncio.timeout(0.5):
                await self._client.upload(cores[0], write.path, {"op": write.op}, all_but_the_end())

    async def _delete(self, random: Random, cores: Sequence[Core]) -> None:
        write = self._begin(Write(next(self._names), "delete", _choose(random), monotonic()))
        await self._client.send(cores[0], "DELETE_DOCUMENT", {"path": write.path})
        write.ended = monotonic()

    def _begin(self, write: Write) -> Write:
        self._history.writes.append(write)
        return write


def _choose(random: Random) -> str:
    return random.choice(_BUSY_PATHS if random.random() < 0.8 else _PATHS)


async def _slowly(content: bytes) -> AsyncIterator[bytes]:
    """So that faults meet uploads that are under way."""
    for start in range(0, len(content), _BLOCK_BYTES):
        await asyncio.sleep(0.05 if start else 0)
        yield content[start : start + _BLOCK_BYTES]


def files_are_whole(history: History, documents: Documents) -> Iterator[str]:
    for each in history.all(Download):
        if not each.is_whole:
            yield f"a download of {each.path} is not the whole of {each.op}"
        elif objection := documents[each.path].objection_to(each.op, each.began, each.ended):
            may_be_old = history.may_be_stale(each.began, each.ended)
            if not may_be_old or documents[each.path].objection_to(each.op, -inf, each.ended):
                yield f"a download says that {each.path} {objection}"


def needed_bytes_stay(history: History, documents: Documents) -> Iterator[str]:
    stored = {blob.op for blob in history.all(Blob)}
    for last in history.all(LastDownload):
        op = history.documents.get(last.path, {}).get("op")
        if op not in stored:
            yield f"the bytes of {op} are gone, though {last.path} has that file"
        elif not (last.download and last.download.is_whole and last.download.op == op):
            yield f"at the end, {last.path} has the file of {op}, which cannot be downloaded whole"


def unneeded_bytes_go(history: History, documents: Documents) -> Iterator[str]:
    needed = {data["op"] for path, data in history.documents.items() if path.startswith(PHOTOS)}
    uploads = {write.op: write for write in history.writes if write.path.startswith(PHOTOS)}
    for blob in history.all(Blob):
        if blob.op in needed:
            continue
        began, ended = -inf, inf
        if upload := uploads.get(blob.op):
            began, ended = upload.began, documents[upload.path].replaced_by(upload)
        if not any(fault.clock_offset > _LONGEST_WAIT_SECONDS for fault in active(history.faults, began, ended)):
            yield f"the bytes of {blob.op or 'an upload'} stay at {blob.name}, though nothing needs them"
