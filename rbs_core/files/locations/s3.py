"""A location in a bucket on S3, or on a server that speaks its protocol.

A stream is a folder of numbered parts, and not a multipart upload: the parts that a kill leaves of one of those are
in no listing, and obstore cannot find them to abort it.
"""

import asyncio
import math
import os
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import timedelta

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from rbs_core.files.locations.interface import LocationFailed, MissingBytes
from rbs_core.model.errors import CannotStart

# A stored format: the place of a byte follows from it.
PART_BYTES = 4 << 20

_PARTS_IN_FLIGHT = 2
_BLOCK_BYTES = 128 << 10
_REMOVED_AT_ONCE = 100
# A put is given a further second for each so many bytes.
_SLOWEST_BYTES_PER_SECOND = 256 << 10


class S3Location:
    """The Location of an s3:// URL. obstore reads the keys, the region and the endpoint from the AWS_* variables."""

    def __init__(self, url: str, timeout_seconds: float) -> None:
        self.description = url
        self._timeout_seconds = timeout_seconds
        endpoints = (value for name, value in os.environ.items() if name.startswith("AWS_ENDPOINT"))
        try:
            self._bucket = S3Store.from_url(
                url,
                client_options={
                    "allow_http": any(endpoint.startswith("http://") for endpoint in endpoints),
                    # A read lasts as long as its reader takes, so each step is timed here instead.
                    "timeout": timedelta(days=1),
                },
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=timeout_seconds)},
            )
        except (BaseError, ValueError) as error:
            raise CannotStart(f"Cannot use {url}: {_first_line(error)}") from None

    async def write_stream(self, name: str, blocks: AsyncIterable[bytes]) -> None:
        puts: deque[asyncio.Task[None]] = deque()
        number = 0
        try:
            async for part in _parts_of(blocks):
                if len(puts) == _PARTS_IN_FLIGHT:
                    await puts.popleft()
                puts.append(asyncio.create_task(self.put(f"{name}/{number}", part)))
                number += 1
                del part
            while puts:
                await puts.popleft()
        finally:
            for put in puts:
                put.cancel()
            await asyncio.gather(*puts, return_exceptions=True)

    async def read_stream(self, name: str, start: int, end: int) -> AsyncGenerator[bytes]:
        position = start
        while position < end:
            began_at = position
            number, offset = divmod(position, PART_BYTES)
            stop = min(offset + end - position, PART_BYTES)
            try:
                async with aclosing(self._read_part(f"{name}/{number}", offset, stop)) as blocks:
                    async for block in blocks:
                        position += len(block)
                        yield block
            except LocationFailed:
                # S3 hangs up on a slow reader, so a read that got somewhere goes on from there.
                if position == began_at:
                    raise
            if position == began_at:
                raise MissingBytes

    async def put(self, name: str, data: bytes) -> None:
        async with self._step(len(data) / _SLOWEST_BYTES_PER_SECOND):
            await self._bucket.put_async(name, data, use_multipart=False)

    async def get(self, name: str) -> bytes | None:
        async with self._step():
            with suppress(FileNotFoundError):
                return bytes(await (await self._bucket.get_async(name)).bytes_async())
        return None

    async def names_in(self, folder: str) -> list[str]:
        async with self._step():
            return [found["path"] for found in await self._bucket.list(folder).collect_async()]

    async def streams_in(self, folder: str) -> list[str]:
        async with self._step():
            return list((await self._bucket.list_with_delimiter_async(folder))["common_prefixes"])

    async def delete(self, name: str) -> None:
        async with self._step():
            with suppress(FileNotFoundError):
                await self._bucket.delete_async(name)

    async def remove(self, names: Sequence[str], sizes: Mapping[str, int] | None = None) -> None:
        async def parts_of(name: str) -> list[str]:
            if sizes and name in sizes:
                return [f"{name}/{number}" for number in range(math.ceil(sizes[name] / PART_BYTES))]
            return await self.names_in(name)

        for start in range(0, len(names), _REMOVED_AT_ONCE):
            listings = await asyncio.gather(*map(parts_of, names[start : start + _REMOVED_AT_ONCE]))
            if found := [name for listing in listings for name in listing]:
                async with self._step(len(found) / 100):
                    await self._bucket.delete_async(found)

    async def _read_part(self, name: str, start: int, end: int) -> AsyncGenerator[bytes]:
        async with self._step():
            try:
                result = await self._bucket.get_async(name, options={"range": (start, end)})
            except FileNotFoundError:
                return
            except BaseError as error:
                # The part ends before `start`. obstore has no class for that answer.
                if "InvalidRange" in str(error):
                    return
                raise
        blocks = aiter(result.stream(_BLOCK_BYTES))
        while True:
            async with self._step():
                block = await anext(blocks, None)
            if not block:
                return
            yield bytes(block)

    @asynccontextmanager
    async def _step(self, further_seconds: float = 0) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._timeout_seconds + further_seconds):
                yield
        except TimeoutError:
            raise LocationFailed("it did not answer in time") from None
        except (PermissionDeniedError, UnauthenticatedError, FileNotFoundError) as error:
            raise LocationFailed(_first_line(error), is_lasting=True) from None
        except (BaseError, OSError) as error:
            raise LocationFailed(_first_line(error)) from None


async def _parts_of(blocks: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    pieces: list[bytes] = []
    room = PART_BYTES
    async for block in blocks:
        while len(block) >= room:
            pieces.append(block[:room])
            block, room = block[room:], PART_BYTES
            yield _drain(pieces)
        pieces.append(block)
        room -= len(block)
    if room < PART_BYTES:
        yield _drain(pieces)


def _drain(pieces: list[bytes]) -> bytes:
    part = b"".join(pieces)
    pieces.clear()
    return part


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:500]
