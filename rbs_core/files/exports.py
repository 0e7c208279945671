"""Gives an export the bytes of files and takes them from an import, checking each against its record."""

import hashlib
import logging
import re
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, contextmanager
from functools import cached_property

import msgspec

from rbs_core.documents.stored_files import StoredFile
from rbs_core.files.blob_store import STORE_ID, BlobStore, open_blob_store
from rbs_core.files.holds import holding_blobs
from rbs_core.files.locations.interface import LocationFailed, MissingBytes
from rbs_core.files.ownership import NotOurs
from rbs_core.gateway.file_bytes import DamagedFile, FilesOptions
from rbs_core.model.errors import CannotStart
from rbs_core.storage.interfaces import Store

logger = logging.getLogger(__name__)

_BLOB_ID = re.compile(r"[0-9a-f]{32}")


class CheckedBlobs:
    """The FileBytes of a command. A store without files needs no location, so it is opened only on first use."""

    def __init__(self, options: FilesOptions) -> None:
        self._options = options
        self.own_keys: Collection[str] = (STORE_ID.key(),)

    @cached_property
    def _blobs(self) -> BlobStore:
        return open_blob_store(self._options.url, self._options.data, take_over=self._options.take_over)

    @asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        """A location that is read-only takes no hold. That is safe, as a file that goes meanwhile is reported."""
        async with AsyncExitStack() as stack:
            try:
                if (self._options.url or self._options.data) and await self._blobs.is_marked():
                    await stack.enter_async_context(holding_blobs(self._blobs.location))
            except LocationFailed as error:
                logger.warning("Files that are replaced during this export cannot be held back: %s", error.detail)
            yield

    async def read(self, record: bytes) -> AsyncGenerator[bytes]:
        file = _decoded(record)
        with self._naming_the_location():
            async with aclosing(self._blobs.read(file.blob_id, 0, file.size)) as blocks:
                async for block in _checked(file, blocks):
                    yield block

    async def claim(self, store: Store) -> None:
        with self._naming_the_location():
            await self._blobs.claim(store)

    async def write(self, record: bytes, blocks: AsyncIterable[bytes]) -> None:
        file = _decoded(record)
        # After a take-over or a broken import they may be there, and a write that failed would destroy them.
        if await self._is_whole(record) and file.size:
            return
        with self._naming_the_location():
            try:
                await self._blobs.write(file.blob_id, _checked(file, blocks))
            except DamagedFile:
                await self._blobs.remove([file.blob_id])
                raise

    async def _is_whole(self, record: bytes) -> bool:
        try:
            async for _ in self.read(record):
                continue
        except DamagedFile:
            return False
        return True

    @contextmanager
    def _naming_the_location(self) -> Iterator[None]:
        where = self._blobs.location.description
        try:
            yield
        except MissingBytes:
            raise DamagedFile(f"its bytes are missing from {where}") from None
        except NotOurs:
            raise CannotStart(
                f"The files at {where} belong to another store. Import again with another --files-url. "
                "Or, if that store will never run again, add --take-over."
            ) from None
        except LocationFailed as error:
            raise CannotStart(f"Cannot use the files at {where}: {error.detail}.") from None


def _decoded(record: bytes) -> StoredFile:
    """An export's record may have been edited, and its blob id becomes a path."""
    try:
        file = msgspec.msgpack.decode(record, type=StoredFile)
    except msgspec.DecodeError as error:
        raise DamagedFile(f"its record cannot be read: {error}") from None
    if not _BLOB_ID.fullmatch(file.blob_id) or file.size < 0:
        raise DamagedFile("its record has a malformed id or size")
    return file


async def _checked(file: StoredFile, blocks: AsyncIterable[bytes]) -> AsyncGenerator[bytes]:
    digest, size = hashlib.sha256(), 0
    async for block in blocks:
        digest.update(block)
        size += len(block)
        yield block
    if (size, digest.hexdigest()) != (file.size, file.sha256):
        raise DamagedFile("its bytes are not those that were uploaded")
