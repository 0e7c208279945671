"""Loads rows by key. Every read and every commit does that, so it sends the bare command and spares the cursor."""

import asyncio
from collections.abc import Collection

from pymongo.asynchronous.client_session import AsyncClientSession
from pymongo.errors import AutoReconnect

from rbs_core.storage.cluster.mongo import Document, Mongo
from rbs_core.storage.cluster.row_documents import row_in
from rbs_core.storage.gathered_reads import MAX_LOADED_BYTES
from rbs_core.storage.rows import Row

_RETRY_SECONDS = 0.05


async def load_in_transaction(
    mongo: Mongo, session: AsyncClientSession, keys: Collection[str]
) -> dict[str, Row] | None:
    """A `Load` from the transaction's snapshot."""
    return await _load(mongo, _find(keys), session)


async def load_committed(
    mongo: Mongo, keys: Collection[str], session: AsyncClientSession | None = None
) -> dict[str, Row] | None:
    """A `Load` of what a majority holds, and of no less than the session has seen. It must run under `guard`."""
    read_concern: Document = {"level": "majority"}
    if session:
        read_concern["afterClusterTime"] = session.operation_time
    while True:
        try:
            return await _load(mongo, _find(keys) | {"readConcern": read_concern}, session)
        except AutoReconnect as error:
            # The driver does not repeat a bare command after a failover.
            if error.timeout:
                raise
        await asyncio.sleep(_RETRY_SECONDS)


def _find(keys: Collection[str]) -> Document:
    """MongoDB finds one `_id` without planning a query."""
    wanted = next(iter(keys)) if len(keys) == 1 else {"$in": list(keys)}
    return {"find": "rows", "filter": {"_id": wanted}, "batchSize": len(keys) + 1}


async def _load(mongo: Mongo, command: Document, session: AsyncClientSession | None) -> dict[str, Row] | None:
    cursor = (await mongo.database.command(command, session=session))["cursor"]
    found = cursor["firstBatch"]
    # A cursor stays open only if the rows did not fit in one reply.
    if cursor["id"]:
        await mongo.database.command("killCursors", "rows", cursors=[cursor["id"]], session=session)
        return None
    if len(found) > 1 and sum([each["size"] for each in found]) > MAX_LOADED_BYTES:
        return None
    return {each["_id"]: row_in(each) for each in found}
