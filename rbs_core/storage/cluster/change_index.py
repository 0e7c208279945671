"""The ChangeIndex on MongoDB. A record that has tags holds them in its field `tags`."""

from collections.abc import Collection
from operator import itemgetter

from rbs_core.storage.cluster.mongo import Document, Mongo
from rbs_core.storage.cluster.schema import BY_TAG
from rbs_core.storage.rows import Record
from rbs_core.storage.transaction import MAX_RECORD_BYTES, VERSION_PREFIX_LENGTH, in_chunks

_RECORDS_IN_A_SEARCH = 5000


class MongoChangeIndex:
    """Searches the collection `changes`."""

    def __init__(self, mongo: Mongo) -> None:
        self._mongo = mongo
        self._records = mongo.database.changes

    async def record_with(self, version: str, after: int, last: int) -> Record | None:
        """The ids of a group's records start as its versions do."""
        prefix = version[:VERSION_PREFIX_LENGTH]
        query = {"_id": {"$gt": prefix, "$lt": prefix + "~"}, "position": {"$gt": after, "$lte": last}}
        with self._mongo.guard():
            found = await self._records.find(query, hint="_id_").to_list()
        records = (Record(each["position"], each["data"]) for each in found)
        return next((each for each in records if any(change.version == version for change in each.changes())), None)

    async def first_written_after(self, moment: int, after: int, last: int) -> int | None:
        for start in range(after, last, _RECORDS_IN_A_SEARCH):
            query = {"position": {"$gt": start, "$lte": min(start + _RECORDS_IN_A_SEARCH, last)}, "at": {"$gt": moment}}
            with self._mongo.guard():
                found = await self._records.find_one(query, {"position": True}, sort=[("position", 1)])
            if found:
                return int(found["position"])
        return None

    async def tagged(self, tags: Collection[int], after: int, limit: int) -> list[Record]:
        order = [("position", 1)]
        with self._mongo.guard():
            query = self._records.find(_having(tags, after), {"size": True}, sort=order, limit=limit, hint=BY_TAG)
            sizes = await query.to_list()
            if not sizes:
                return []
            fitting, _ = next(in_chunks(sizes, itemgetter("size"), limit, MAX_RECORD_BYTES))
            found = await self._records.find({"_id": {"$in": [each["_id"] for each in fitting]}}).to_list()
        return [Record(each["position"], each["data"]) for each in sorted(found, key=itemgetter("position"))]

    async def last_tagged(self, tag: int, after: int, last: int) -> Record | None:
        query = {"tags": tag, "position": {"$gt": after, "$lte": last}}
        with self._mongo.guard():
            found = await self._records.find_one(query, sort=[("position", -1)], hint=BY_TAG)
        return Record(found["position"], found["data"]) if found else None

    async def first_positions(self, tags: Collection[int], after: int, moment: int) -> dict[int, int]:
        pipeline: list[Document] = [
            {"$match": _having(tags, after) | {"at": {"$gt": moment}}},
            {"$project": {"position": True, "tags": {"$setIntersection": ["$tags", list(tags)]}}},
            {"$unwind": "$tags"},
            {"$group": {"_id": "$tags", "position": {"$min": "$position"}}},
        ]
        with self._mongo.guard():
            found = await (await self._records.aggregate(pipeline, hint=BY_TAG, batchSize=len(tags) + 1)).to_list()
        return {each["_id"]: each["position"] for each in found}


def _having(tags: Collection[int], after: int) -> Document:
    return {"tags": {"$in": list(tags)}, "position": {"$gt": after}}
