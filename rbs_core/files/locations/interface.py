"""What a location provides."""

from collections.abc import AsyncGenerator, AsyncIterable, Mapping, Sequence
from typing import Protocol

from rbs_core.model.errors import Unavailable


class LocationFailed(Unavailable):
    """A location could not do what was asked. Its caller is told only that, and `detail` is for the operator."""

    def __init__(self, detail: str, *, is_lasting: bool = False) -> None:
        super().__init__("the storage of files is unavailable; try again")
        self.detail = detail
        # It will not pass by itself, as with a wrong key.
        self.is_lasting = is_lasting


class MissingBytes(Unavailable):
    """A blob is not at the location, or is shorter than it should be."""

    def __init__(self) -> None:
        super().__init__("the file's bytes are not in the storage of files; if it was just replaced, try again")


class Location(Protocol):
    """Holds bytes under names such as files/7f/01J9. Every method raises LocationFailed if it cannot do its work.

    A stream may be of any size, and is written once. An object is small, and is replaced whole.
    """

    # For people. It holds no password.
    description: str

    async def write_stream(self, name: str, blocks: AsyncIterable[bytes]) -> None:
        """Returns once all the bytes are durable. After an error a part may be left, which `remove` finds."""

    def read_stream(self, name: str, start: int, end: int) -> AsyncGenerator[bytes]:
        """The bytes from `start` to just before `end`, in blocks that are not empty. Raises MissingBytes."""

    async def put(self, name: str, data: bytes) -> None:
        """Stores an object, atomically and durably."""

    async def get(self, name: str) -> bytes | None:
        """An object, or None if there is none."""

    async def names_in(self, folder: str) -> list[str]:
        """The whole names of the objects in a folder."""

    async def streams_in(self, folder: str) -> list[str]:
        """The whole names of the streams in a folder, finished or not."""

    async def delete(self, name: str) -> None:
        """Deletes an object, if it exists."""

    async def remove(self, names: Sequence[str], sizes: Mapping[str, int] | None = None) -> None:
        """Deletes those of these streams, and of these folders of objects, that exist.

        sizes: by their names, those of finished streams, where they are known.
        """
