"""Any number of processes. What must last is in MongoDB; Redis holds only what may be lost."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from rbs_core.concurrency.periodic import repeating
from rbs_core.model import clock
from rbs_core.model.settings import Settings
from rbs_core.storage.cluster.checkpoints import RedisCheckpoints
from rbs_core.storage.cluster.counters import RedisCounters
from rbs_core.storage.cluster.loader import MongoLoader
from rbs_core.storage.cluster.mongo import FORMAT_CHECK_SECONDS, Mongo, connect_mongo
from rbs_core.storage.cluster.namespace import CHECK_SECONDS, Namespace
from rbs_core.storage.cluster.redis_link import connect_redis
from rbs_core.storage.cluster.sessions import HEARTBEAT_SECONDS
from rbs_core.storage.cluster.signals import RedisSignals
from rbs_core.storage.cluster.store import MongoStore
from rbs_core.storage.interfaces import CHANGES, Backend
from rbs_core.storage.limits import DEFAULT_LIMITS, StorageLimits, storage_limits


@asynccontextmanager
async def open_cluster(settings: Settings) -> AsyncIterator[Backend]:
    """Connects to MongoDB and Redis."""
    async with (
        _open_mongo(settings.mongo_url, storage_limits(settings)) as mongo,
        _joined(mongo) as namespace,
        connect_redis(settings.redis_url, lambda: namespace.name) as redis,
    ):
        signals = RedisSignals(redis)
        store = MongoStore(mongo, partial(signals.notify, CHANGES), settings.overrides.now)
        description = f"cluster, data in the MongoDB database {mongo.address}, with Redis at {redis.address}"
        try:
            async with signals.running():
                yield Backend(
                    store, RedisCounters(redis), RedisCheckpoints(redis), signals, description, is_shared=True
                )
        finally:
            await store.close()


@asynccontextmanager
async def open_mongo_store(url: str) -> AsyncIterator[MongoStore]:
    """Opens the store alone, without Redis."""
    async with _open_mongo(url, DEFAULT_LIMITS) as mongo:
        store = MongoStore(mongo, on_changes=lambda topics: None, now=clock.now)
        try:
            yield store
        finally:
            await store.close()


@asynccontextmanager
async def open_mongo_loader(url: str) -> AsyncIterator[MongoLoader]:
    """Opens a loader, with a connection of its own."""
    async with _open_mongo(url, DEFAULT_LIMITS) as mongo:
        yield MongoLoader(mongo)


@asynccontextmanager
async def _open_mongo(url: str, limits: StorageLimits) -> AsyncIterator[Mongo]:
    async with (
        connect_mongo(url, limits=limits) as mongo,
        repeating(mongo.end_abandoned_transactions, HEARTBEAT_SECONDS),
        repeating(mongo.read_format, FORMAT_CHECK_SECONDS),
    ):
        yield mongo


@asynccontextmanager
async def _joined(mongo: Mongo) -> AsyncIterator[Namespace]:
    namespace = Namespace(mongo)
    await namespace.join()
    async with repeating(namespace.keep, CHECK_SECONDS):
        yield namespace
