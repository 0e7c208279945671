"""Sends a transaction's writes. MongoDB 8 takes those of all kinds and collections in one command."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from pymongo import DeleteOne, InsertOne, ReplaceOne
from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.errors import OperationFailure

from rbs_core.storage.cluster.mongo import Document, Mongo
from rbs_core.storage.transaction import in_chunks

# The driver encodes a command on the event loop.
_WRITES_IN_A_COMMAND = 1500
# A command may take 16 MB.
_BYTES_IN_A_COMMAND = 8 << 20
_COLLECTIONS = ("rows", "changes")


class Write(NamedTuple):
    """An insert, a replacement or a delete of one document."""

    collection: str
    key: str
    # None deletes it.
    document: Document | None
    # No document has the key, so it is inserted.
    is_new: bool
    # At least the bytes of its text and data.
    size: int


async def send_writes(mongo: Mongo, writes: Iterable[Write], session: AsyncClientSession) -> None:
    """Makes the writes in their order, in the session's transaction."""
    send = _send_together if mongo.has_bulk_write else _send_by_collection
    for some, _ in in_chunks(writes, attrgetter("size"), _WRITES_IN_A_COMMAND, _BYTES_IN_A_COMMAND):
        await send(mongo, some, session)


async def _send_together(mongo: Mongo, writes: list[Write], session: AsyncClientSession) -> None:
    """The client's own `bulk_write` would wrap a conflict or a lost connection in an error without its labels."""
    command = {
        "bulkWrite": 1,
        "errorsOnly": True,
        "nsInfo": [{"ns": f"{mongo.database.name}.{name}"} for name in _COLLECTIONS],
        "ops": list(map(_operation, writes)),
    }
    reply = await mongo.admin.command(command, session=session)
    if reply["nErrors"]:
        failure = reply["cursor"]["firstBatch"][0]
        raise OperationFailure(failure["errmsg"], failure["code"], failure)


def _operation(write: Write) -> Document:
    collection = _COLLECTIONS.index(write.collection)
    if write.document is None:
        return {"delete": collection, "filter": {"_id": write.key}}
    if write.is_new:
        return {"insert": collection, "document": write.document}
    return {"update": collection, "filter": {"_id": write.key}, "updateMods": write.document, "upsert": True}


async def _send_by_collection(mongo: Mongo, writes: list[Write], session: AsyncClientSession) -> None:
    """Each run of one kind in one collection is a round trip."""
    for name, some in groupby(writes, attrgetter("collection")):
        await mongo.database[name].bulk_write(list(map(_request, some)), session=session)


def _request(write: Write) -> InsertOne[Document] | ReplaceOne[Document] | DeleteOne:
    if write.document is None:
        return DeleteOne({"_id": write.key})
    return InsertOne(write.document) if write.is_new else ReplaceOne({"_id": write.key}, write.document, upsert=True)
