"""Puts many documents into a collection, and reads a collection out in the same form."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Raw, Struct

from rbs_core.sdk.documents import Documents
from rbs_core.sdk.encoding import to_json

T = TypeVar("T")

IfDifferent = Literal["refuse", "merge", "replace"]

_DOCUMENTS_IN_A_CALL = 200
_BYTES_IN_A_CALL = 256 << 10


class Loaded(Struct, frozen=True):
    """What became of one document. One that is `different` exists with other data, and was left as it is."""

    outcome: Literal["created", "changed", "unchanged", "different", "refused"]
    # Why it was refused.
    error: str | None


class Loading(Documents):
    async def load(
        self, path: str, documents: Iterable[Mapping[str, Any] | Raw], *, if_different: IfDifferent = "refuse"
    ) -> list[Loaded]:
        """For the admin: puts documents, each with its name as `_documentKey`, under the collection's schemas.

        It gives an outcome for each, in order. A bad one does not stop the others, and a repeat writes nothing twice.
        """
        outcomes: list[Loaded] = []
        for batch in in_batches((Raw(to_json(document)) for document in documents), len):
            while batch:
                payload = {"path": path, "documents": batch, "ifDifferent": if_different}
                answered = (await self.send("rbs.admin.request.LOAD_DOCUMENTS", payload))["data"]
                outcomes += msgspec.convert(answered, list[Loaded])
                del batch[: len(answered)]
        return outcomes

    async def dump(self, path: str) -> AsyncIterator[dict[str, Any]]:
        """A collection's documents, oldest first, as `load` takes them."""
        async for document in self.query(path):
            yield {"_documentKey": document.id, **document.data}


def in_batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """Splits documents into as many as suit one call."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == _DOCUMENTS_IN_A_CALL or size > _BYTES_IN_A_CALL:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
