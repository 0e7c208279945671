"""The change log in MongoDB.

A number handed out before a commit does not give the order of commits, and a counter in every transaction would make
all processes wait for each other. So a record is stored under its version, and gets its position after it is committed.
"""

from collections.abc import Iterator

from pymongo import ReturnDocument
from pymongo.asynchronous.client_session import AsyncClientSession

from rbs_core.concurrency.batcher import Batcher
from rbs_core.storage.change_index import tags_in
from rbs_core.storage.change_log import ChangeLog, RecordMetadata
from rbs_core.storage.cluster.mongo import Document, Mongo
from rbs_core.storage.cluster.writes import Write
from rbs_core.storage.group_commit import Group
from rbs_core.storage.rows import Record

UNSETTLED = 0
IN_ORDER = [("position", 1), ("_id", 1)]
_RECORDS_IN_A_SETTLING = 200
_BYTES_OF_A_TAG = 16


def record_writes(group: Group) -> Iterator[Write]:
    """The inserts that add a group's changes to the log, within its transaction."""
    for part, (data, tags) in enumerate(group.records()):
        key = f"{group.prefix}{part:05x}"
        record = {"_id": key, "position": UNSETTLED, "at": group.now, "size": len(data), "data": data}
        yield Write("changes", key, record | _tags_field(tags), True, len(data) + _BYTES_OF_A_TAG * len(tags))


class MongoChangeLog(ChangeLog):
    """Numbers the committed records, and reads them."""

    def __init__(self, mongo: Mongo) -> None:
        self._mongo = mongo
        self._records = mongo.database.changes
        self._meta = mongo.database.meta
        self._settlings: Batcher[None, int] = Batcher(self._settle_for)

    async def settle(self) -> int:
        return await self._settlings.submit(None)

    async def close(self) -> None:
        await self._settlings.drain()

    async def restore(self, record: Record | None, last_position: int, now: int) -> None:
        await self._mongo.confirm_format()
        with self._mongo.guard():
            if record:
                fields = {
                    "position": record.position,
                    "at": now,
                    "size": len(record.encoded),
                    "data": record.encoded,
                    **_tags_field(tags_in(record.changes())),
                }
                await self._records.insert_one({"_id": f"imported {record.position}", **fields})
            await self._meta.update_one({"_id": "changes"}, {"$set": {"position": last_position}})

    async def _list_records(self, after: int, last: int, limit: int) -> list[RecordMetadata]:
        with self._mongo.guard():
            records = self._records.find(
                _between(after, last), {"data": False, "tags": False}, sort=IN_ORDER, limit=limit
            )
            return [RecordMetadata(found["position"], found["at"], found["size"]) async for found in records]

    async def _read_records(self, after: int, last: int) -> list[Record]:
        with self._mongo.guard():
            records = self._records.find(
                _between(after, last), {"tags": False}, sort=IN_ORDER, batch_size=last - after + 1
            )
            return [Record(found["position"], found["data"]) async for found in records]

    async def _delete_records(self, last: int) -> None:
        await self._mongo.confirm_format()
        with self._mongo.guard():
            await self._records.delete_many(_between(UNSETTLED, last))

    async def _settle_for(self, callers: list[None]) -> list[int]:
        while True:
            with self._mongo.guard():
                if not await self._records.find_one({"position": UNSETTLED}, {"_id": True}):
                    counter = await self._meta.find_one({"_id": "changes"})
                    assert counter is not None
                    return [counter["position"]] * len(callers)
            await self._mongo.confirm_format()
            position, is_done = await self._mongo.transact(self._number_some, self._mongo.limits.conflict_seconds)
            if is_done:
                return [position] * len(callers)

    async def _number_some(self, session: AsyncClientSession) -> tuple[int, bool]:
        """A write's version is higher than any that it saw, and a snapshot that holds it holds those too.

        So numbering one snapshot in the order of versions keeps each document's changes in order.
        """
        query = self._records.find(
            {"position": UNSETTLED},
            {"_id": True},
            sort=IN_ORDER,
            limit=_RECORDS_IN_A_SETTLING,
            batch_size=_RECORDS_IN_A_SETTLING + 1,
            session=session,
        )
        unsettled = [found["_id"] for found in await query.to_list()]
        # Two processes that settle at once conflict here, and one of them starts again.
        counter = await self._meta.find_one_and_update(
            {"_id": "changes"},
            {"$inc": {"position": len(unsettled)}},
            return_document=ReturnDocument.AFTER,
            session=session,
        )
        assert counter is not None
        first = counter["position"] - len(unsettled) + 1
        if unsettled:
            numbering = [{"$set": {"position": {"$add": [first, {"$indexOfArray": [unsettled, "$_id"]}]}}}]
            await self._records.update_many({"_id": {"$in": unsettled}}, numbering, session=session)
        return counter["position"], len(unsettled) < _RECORDS_IN_A_SETTLING


def _tags_field(tags: set[int]) -> Document:
    """A record without tags stays out of their index."""
    return {"tags": list(tags)} if tags else {}


def _between(after: int, last: int) -> Document:
    return {"position": {"$gt": after, "$lte": last}}
