"""Creates MongoDB's collections and indexes, and brings those of an older version up to date.

The document `format` in the collection `meta` holds `version`, the format of the newest rbs-core to have opened the
database, and `schema`, the number of the last step that was completed.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

import pymongo
from pymongo.asynchronous.database import AsyncDatabase

from rbs_core.model.errors import CannotStart
from rbs_core.storage.change_index import tags_in
from rbs_core.storage.format import FORMAT_VERSION, refuse_newer
from rbs_core.storage.limits import StorageLimits
from rbs_core.storage.rows import Record

logger = logging.getLogger(__name__)

Database = AsyncDatabase[dict[str, Any]]

# For each command of a start. A step has no limit, as it may have to index a large collection.
START_SECONDS = 8.0
# The name of the index of the change log's tags.
BY_TAG = "by_tag"

_FORMAT = {"_id": "format"}
_POLL_SECONDS = 0.1


async def _create_collections(database: Database) -> None:
    by_order = pymongo.IndexModel([("group", 1), ("order", 1)], sparse=True)
    await database.rows.create_indexes([by_order, pymongo.IndexModel("deadline", sparse=True)])
    await database.changes.create_index([("position", 1), ("_id", 1)])
    await database.meta.update_one({"_id": "changes"}, {"$setOnInsert": {"position": 0}}, upsert=True)


async def _drop_old_leader_lease(database: Database) -> None:
    await database.meta.delete_one({"_id": "leader"})
    await database.meta.update_one(_FORMAT, {"$unset": {"deployment": True}})


async def _index_changes(database: Database) -> None:
    """Tags the records of a database that lacks the index. That comes last, so a start that is cut short repeats it."""
    with pymongo.timeout(START_SECONDS):
        if BY_TAG in await database.changes.index_information():
            return
    async for found in database.changes.find({"tags": {"$exists": False}}):
        if tags := tags_in(Record(found["position"], found["data"]).changes()):
            await database.changes.update_one({"_id": found["_id"]}, {"$set": {"tags": list(tags)}})
    await database.changes.create_index(
        [("tags", 1), ("position", 1)], name=BY_TAG, partialFilterExpression={"tags": {"$exists": True}}
    )


# By the format version that needs them. A step may be cut short or run by two processes at once, so it must be safe to
# repeat. Processes of the version before are stopped only after it, so it must not break what those write.
_STEPS: dict[int, Callable[[Database], Awaitable[None]]] = {1: _create_collections, 2: _drop_old_leader_lease}


async def check_schema(database: Database, name: str) -> dict[str, Any]:
    """Gives the document `format`, and refuses a database that is not rbs-core's or is a newer version's."""
    with pymongo.timeout(START_SECONDS):
        stored = await database.meta.find_one(_FORMAT)
    if stored is None:
        raise CannotStart(f"The database {name} holds no data of rbs-core. Check its name.")
    refuse_newer(f"The database {name}", stored["version"])
    return stored


async def update_schema(database: Database, name: str, limits: StorageLimits) -> None:
    """Raises the version, so that no older rbs-core starts on this database, and then runs the missing steps."""
    with pymongo.timeout(START_SECONDS):
        await database.meta.update_one(_FORMAT, {"$setOnInsert": {"version": FORMAT_VERSION}}, upsert=True)
    stored = await check_schema(database, name)
    if stored["version"] == 1:
        logger.warning("Making sure that no process of rbs-core 0.1 uses the database.")
        await _wait_for_old_processes(database, name, limits)
    if stored["version"] < FORMAT_VERSION:
        await _raise_to(database, "version", FORMAT_VERSION)
    if "deployment" in stored:
        # Only version 0.1 wrote this field. One of its processes may have started just before the version was raised.
        await _wait_for_old_processes(database, name, limits)
    for number, step in _STEPS.items():
        if number > stored.get("schema", 0):
            await step(database)
            await _raise_to(database, "schema", number)
    await _index_changes(database)


async def _raise_to(database: Database, field: str, number: int) -> None:
    with pymongo.timeout(START_SECONDS):
        await database.meta.update_one(_FORMAT, {"$max": {field: number}})


async def _wait_for_old_processes(database: Database, name: str, limits: StorageLimits) -> None:
    """Version 0.1 checks the format only at its start, but while any of its processes lives, one holds this lease."""
    held = {"_id": "leader", "$expr": {"$gte": ["$until", "$$NOW"]}}
    began_at = free_since = time.monotonic()
    while True:
        asked_at = time.monotonic()
        with pymongo.timeout(START_SECONDS):
            is_held = await database.meta.find_one(held) is not None
        if is_held:
            free_since = time.monotonic()
        elif asked_at - free_since >= limits.old_lease_free_seconds:
            return
        if free_since - began_at > limits.old_lease_wait_seconds:
            raise CannotStart(
                f"A process of rbs-core 0.1 still uses the database {name}, and would damage it once it is migrated. "
                "Stop all processes of that version, then start this one again."
            )
        await asyncio.sleep(_POLL_SECONDS)
