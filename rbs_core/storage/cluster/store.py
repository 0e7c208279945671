"""The Store on MongoDB. A row's data is one opaque value, so no user's key ever meets the database's syntax."""

import random
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar, cast

from pymongo.asynchronous.client_session import AsyncClientSession

from rbs_core.concurrency.batcher import Batcher
from rbs_core.model.clock import Clock
from rbs_core.storage.change_log import RecordMetadata
from rbs_core.storage.cluster import spans
from rbs_core.storage.cluster.change_index import MongoChangeIndex
from rbs_core.storage.cluster.change_log import MongoChangeLog, record_writes
from rbs_core.storage.cluster.commits import Commits
from rbs_core.storage.cluster.loads import load_committed, load_in_transaction
from rbs_core.storage.cluster.mongo import Busy, Document, Mongo
from rbs_core.storage.cluster.row_documents import document_for, most_bytes_of
from rbs_core.storage.cluster.writes import Write, send_writes
from rbs_core.storage.format import FORMAT_KEY
from rbs_core.storage.gathered_reads import GatheredReads, load_all, load_for_some
from rbs_core.storage.group_commit import Group, Job, commit_in_turn
from rbs_core.storage.rows import Record, Row, RowMetadata, range_starting_with
from rbs_core.storage.spans import Chunk, Span
from rbs_core.storage.transaction import OnChanges, Transaction, time_in_version, version_prefix

T = TypeVar("T")

_KEYS_IN_A_READ = 1000
_METADATA_FIELDS = {"order": True, "token": True, "deadline": True, "size": True}


class MongoStore:
    """The Store that a cluster's processes share."""

    # MongoDB's disk is its operator's to manage.
    wants_room = False

    def __init__(self, mongo: Mongo, on_changes: OnChanges, now: Clock) -> None:
        self.now = now
        self._on_changes = on_changes
        self._mongo = mongo
        self._rows = mongo.database.rows
        self._log = MongoChangeLog(mongo)
        self.change_index = MongoChangeIndex(mongo)
        self._commits = Commits(self._commit_group, mongo.limits.conflict_seconds)
        self._deferred_commits = Commits(self._commit_group, mongo.limits.conflict_seconds)
        self._reads = GatheredReads(self._load_guarded, _KEYS_IN_A_READ)
        self._consistent_reads = GatheredReads(self._load_consistently, _KEYS_IN_A_READ)
        self._pings: Batcher[None, None] = Batcher(self._ping_for)
        # The seconds that versions run ahead of MongoDB's clock, after an import from a machine whose clock was ahead.
        self._version_offset: int | None = None

    async def close(self) -> None:
        await self._commits.drain()
        await self._deferred_commits.drain()
        await self._log.close()

    async def commit(self, keys: Collection[str], decide: Callable[[Transaction], T], size: int = 0) -> T:
        return cast(T, await commit_in_turn(Job(keys, decide, size), self._submit))

    async def get(self, key: str, *, consistent: bool = False) -> Row | None:
        return (await self.get_few((key,), consistent=consistent))[0]

    async def get_few(self, keys: Sequence[str], *, consistent: bool = False) -> list[Row | None]:
        return await (self._consistent_reads if consistent else self._reads).get(keys)

    async def get_many(self, keys: Collection[str]) -> dict[str, Row]:
        return await load_all(keys, self._load_guarded)

    async def metadata_of(self, keys: Collection[str]) -> list[RowMetadata]:
        return await self._metadata({"_id": {"$in": list(keys)}}, ("_id", 1), len(keys))

    async def keys(self, after: str, before: str, limit: int) -> list[RowMetadata]:
        return await self._metadata({"_id": {"$gt": after, "$lt": before}}, ("_id", 1), limit)

    async def scan(self, group: str, after: str | None, limit: int, *, descending: bool = False) -> list[RowMetadata]:
        bound = {} if after is None else {"order": {"$lt" if descending else "$gt": after}}
        return await self._metadata({"group": group, **bound}, ("order", -1 if descending else 1), limit)

    async def read_span(self, span: Span, limit: int, substrings: Sequence[bytes] = ()) -> Chunk:
        with self._mongo.guard():
            if substrings:
                return await spans.search_span(self._rows, span, limit, substrings)
            return await spans.read_span(self._rows, span, limit)

    async def read_targets(self, span: Span, limit: int) -> Chunk:
        with self._mongo.guard():
            return await spans.read_targets(self._rows, span, limit)

    async def count(self, group: str, after: str, before: str, limit: int) -> int:
        with self._mongo.guard():
            return await self._rows.count_documents(
                {"group": group, "order": {"$gt": after, "$lt": before}}, limit=limit
            )

    async def groups_before(self, prefix: str, order: str) -> set[str]:
        after, before = range_starting_with(prefix)
        query = {"group": {"$gt": after, "$lt": before}, "order": {"$gte": "", "$lt": order}}
        with self._mongo.guard():
            return set(await self._rows.distinct("group", query))

    async def due(self, now: int, limit: int) -> list[RowMetadata]:
        return await self._metadata({"deadline": {"$lte": now}}, ("deadline", 1), limit)

    async def settle(self) -> int:
        return await self._log.settle()

    async def changes(self, after: int, limit: int) -> list[Record]:
        return await self._log.changes(after, limit)

    async def list_records(self, after: int, limit: int) -> list[RecordMetadata]:
        return await self._log.list_records(after, limit)

    async def trim(self, position: int, older_than: int, limit: int) -> int:
        return await self._log.trim(position, older_than, limit)

    async def restore_log(self, record: Record | None, last_position: int) -> None:
        await self._log.restore(record, last_position, self.now())

    async def raise_versions_past(self, version: str) -> None:
        if not version:
            return
        meta = self._mongo.database.meta
        await self._mongo.confirm_format()
        with self._mongo.guard():
            async with self._mongo.client.start_session() as session:
                await meta.find_one({"_id": "versions"}, session=session)
                assert session.operation_time is not None
                offset = max(time_in_version(version)[0] + 1 - session.operation_time.time, 0)
            await meta.update_one({"_id": "versions"}, {"$max": {"offset": offset}}, upsert=True)
        self._version_offset = None

    async def home(self) -> str:
        database = self._mongo.database
        with self._mongo.guard():
            hello = await database.command("hello")
            [rows] = await (await database.list_collections(filter={"name": self._rows.name})).to_list()
        return f"{hello.get('setName', '')}/{database.name}/{rows['info']['uuid'].hex()}"

    async def ping(self) -> None:
        await self._pings.submit(None)

    async def _ping_for(self, callers: list[None]) -> list[None]:
        await self._mongo.read_format()
        with self._mongo.guard():
            await self._mongo.database.meta.update_one({"_id": "fence"}, {"$inc": {"count": 1}}, upsert=True)
        return callers

    def _submit(self, job: Job) -> Awaitable[Any]:
        return (self._deferred_commits if job.is_deferred else self._commits).commit(job)

    async def _commit_group(self, jobs: list[Job], patience: float) -> list[Any]:
        written: set[str] = set()
        # The first job is always loaded, so the format comes with its keys.
        keys = [[FORMAT_KEY, *jobs[0].keys], *(job.keys for job in jobs[1:])]
        offset = await self._read_version_offset()

        async def work(session: AsyncClientSession) -> Group:
            count, loaded = await load_for_some(keys, partial(load_in_transaction, self._mongo, session))
            self._mongo.check_format(loaded.get(FORMAT_KEY))
            # The load's cluster time is past that of every commit which the snapshot holds.
            assert session.cluster_time is not None
            time = session.cluster_time["clusterTime"]
            group = Group(
                jobs[:count], loaded, version_prefix(time.time + offset, time.inc, random.getrandbits(32)), self.now()
            )
            await group.decide()
            written.update(group.writes)
            if group.writes:
                await send_writes(self._mongo, chain(_row_writes(group), record_writes(group)), session)
            return group

        try:
            return (await self._mongo.transact(work, patience)).committed(self._on_changes)
        except Busy as busy:
            busy.keys = written
            raise

    async def _read_version_offset(self) -> int:
        if self._version_offset is None:
            with self._mongo.guard():
                found = await self._mongo.database.meta.find_one({"_id": "versions"})
            self._version_offset = found["offset"] if found else 0
        return self._version_offset

    async def _load_guarded(self, keys: Collection[str]) -> dict[str, Row] | None:
        with self._mongo.guard():
            return await load_committed(self._mongo, keys) if keys else {}

    async def _load_consistently(self, keys: Collection[str]) -> dict[str, Row] | None:
        """A deposed primary cannot finish a majority write, and a causal read sees all that came before one."""
        await self._mongo.confirm_format()
        with self._mongo.guard():
            async with self._mongo.client.start_session(causal_consistency=True) as session:
                meta = self._mongo.database.meta
                await meta.update_one({"_id": "fence"}, {"$inc": {"count": 1}}, upsert=True, session=session)
                return await load_committed(self._mongo, keys, session)

    async def _metadata(self, query: Document, sort: tuple[str, int], limit: int) -> list[RowMetadata]:
        with self._mongo.guard():
            found = await self._rows.find(
                query, _METADATA_FIELDS, sort=[sort], limit=limit, batch_size=limit + 1
            ).to_list()
        return [
            RowMetadata(row["_id"], row.get("order", ""), row["token"], row.get("deadline"), row["size"])
            for row in found
        ]


def _row_writes(group: Group) -> Iterator[Write]:
    """Inserts come first, then replacements, then deletes: MongoDB takes a run of one kind in fewer steps."""
    is_absent = group.was_absent
    for key, row in group.writes.items():
        if is_absent(key):
            yield _put(row or Row(key), is_new=True)
    for key, row in group.writes.items():
        if row and not is_absent(key):
            yield _put(row, is_new=False)
    for key, row in group.writes.items():
        if row is None:
            yield Write("rows", key, None, False, most_bytes_of(Row(key)))


def _put(row: Row, *, is_new: bool) -> Write:
    return Write("rows", row.key, document_for(row), is_new, most_bytes_of(row))
