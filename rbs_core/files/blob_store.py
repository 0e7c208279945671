"""The bytes of a store's files, and the mark by which their location belongs to that store.

owner.json                  the mark
files/<xx>/<blob id>        a file's bytes, where xx is how the id ends
thumbnails/<blob id>/<size> what was made from them
holds/<id>                  one for each running export
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from rbs_core.files.limits import FileLimits
from rbs_core.files.locations.interface import Location, LocationFailed
from rbs_core.files.locations.opening import folder_in, open_location
from rbs_core.files.ownership import NotOurs, Ownership, StoreId
from rbs_core.model.errors import CannotStart
from rbs_core.storage.interfaces import Store
from rbs_core.storage.outages import Outage
from rbs_core.storage.tables import Table

logger = logging.getLogger(__name__)

DEFAULT_FOLDER = "files"
_MARK = "owner.json"
_ANOTHER_LOCATION = (
    "The location %s is new to this store, which has used another. Files that are kept there cannot be downloaded. "
    "Check --files-url, and that its volume is mounted."
)


STORE_ID = Table("store-id", StoreId, key=lambda record: (), hashed=False, exported=False)


class BlobStore:
    """Reads, writes and removes blobs. Nothing is written or removed before `claim` has succeeded."""

    def __init__(self, location: Location, *, take_over: bool = False, is_inside: bool = False) -> None:
        self.location = location
        # For a start or a reload, which prepares several projects at once.
        self.claiming = asyncio.Lock()
        self._ownership = Ownership(location, _MARK, STORE_ID, take_over=take_over, is_inside=is_inside)
        self._is_claimed = False
        self._outage = Outage(f"The storage of files at {location.description}", "file calls get a 503", 5)

    async def claim(self, store: Store, *, again: bool = False) -> None:
        """Marks the location as this store's, or raises NotOurs. Only with `again` is the mark read twice."""
        if self._is_claimed and not again:
            return
        with self._noting_outages():
            if await STORE_ID.read(store, STORE_ID.key()) and not await self.is_marked():
                logger.warning(_ANOTHER_LOCATION, self.location.description)
            try:
                await self._ownership.claim(store)
            except NotOurs:
                self._is_claimed = False
                raise
        self._is_claimed = True

    async def is_marked(self) -> bool:
        """Whether any store has claimed the location. Until then it holds no blobs."""
        return await self.location.get(_MARK) is not None

    async def write(self, blob_id: str, blocks: AsyncIterable[bytes]) -> None:
        """Returns once all the bytes are durable."""
        with self._noting_outages():
            await self.location.write_stream(_name_of(blob_id), blocks)

    async def read(self, blob_id: str, start: int, end: int) -> AsyncGenerator[bytes]:
        """The bytes from `start` to just before `end`, in blocks. Raises MissingBytes. Close it with `aclosing`."""
        blocks = self.location.read_stream(_name_of(blob_id), start, end)
        try:
            with self._noting_outages():
                async for block in blocks:
                    yield block
        finally:
            await blocks.aclose()

    async def get_thumbnail(self, blob_id: str, size: str) -> bytes | None:
        """What `put_thumbnail` stored, if it has."""
        with self._noting_outages():
            return await self.location.get(f"{_thumbnails_of(blob_id)}/{size}")

    async def put_thumbnail(self, blob_id: str, size: str, data: bytes) -> None:
        """Stores a thumbnail, which is removed with its blob. If that may be gone already, call `remove_thumbnails`."""
        with self._noting_outages():
            await self.location.put(f"{_thumbnails_of(blob_id)}/{size}", data)

    async def remove_thumbnails(self, blob_id: str) -> None:
        """Deletes all that was made from a blob."""
        with self._noting_outages():
            await self.location.remove([_thumbnails_of(blob_id)])

    async def remove(self, blob_ids: Sequence[str], sizes: Mapping[str, int] | None = None) -> None:
        """Deletes blobs, whole or not, with their thumbnails. It is safe to repeat.

        sizes: by their ids, those of the blobs that were written whole, which are then quicker to remove.
        """
        known = {_name_of(blob_id): size for blob_id, size in (sizes or {}).items()}
        with self._noting_outages():
            await self.location.remove([*map(_name_of, blob_ids), *map(_thumbnails_of, blob_ids)], known)

    @contextmanager
    def _noting_outages(self) -> Iterator[None]:
        try:
            yield
        except LocationFailed as error:
            self._outage.begin(error.detail)
            raise
        self._outage.end()


def open_blob_store(
    files_url: str, data: Path | None, *, take_over: bool = False, limits: FileLimits | None = None
) -> BlobStore:
    """The blobs at --files-url. `data` is an embedded store's folder, or None for a cluster. It touches nothing yet."""
    if not files_url and data is None:
        raise CannotStart(
            "A cluster with files needs --files-url (RBS_FILES_URL), the same in every process: "
            "file:///folder on a volume that they share, or s3://bucket/prefix."
        )
    own_folder = data.resolve() / DEFAULT_FOLDER if data else None
    url = files_url or (own_folder.as_uri() if own_folder else "")
    location = open_location(url, "--files-url (RBS_FILES_URL)", (limits or FileLimits()).s3_seconds)
    # A copy of the data folder has its own copy of these files, unless a link leads out of it.
    folder = folder_in(url)
    return BlobStore(location, take_over=take_over, is_inside=folder is not None and folder.resolve() == own_folder)


def _name_of(blob_id: str) -> str:
    return f"files/{blob_id[-2:]}/{blob_id}"


def _thumbnails_of(blob_id: str) -> str:
    return f"thumbnails/{blob_id}"
