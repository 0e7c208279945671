"""A transaction that a dead process left open, on a MongoDB that grants little."""

import asyncio
import secrets
from contextlib import asynccontextmanager

import pytest
from pymongo import MongoClient

from rbs_core.concurrency.periodic import repeating
from rbs_core.model.errors import Unavailable
from rbs_core.storage.cluster import open_mongo_store
from rbs_core.storage.cluster.mongo import connect_mongo
from rbs_core.storage.cluster.sessions import HEARTBEAT_SECONDS
from rbs_core.storage.rows import Row
from tests.support.waiting import eventually
from tools.databases import HOST, REPLICA_SET, Member

UNAUTHORIZED = 13


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    key = folder / "key"
    key.touch(0o600)
    key.write_text(secrets.token_hex(16))
    mongo = Member(folder / "data", [f"--keyFile={key}", "--setParameter=enableTestCommands=1"])
    try:
        mongo.start()
        with MongoClient(HOST, mongo.port, directConnection=True) as client:
            members = [{"_id": 0, "host": f"{HOST}:{mongo.port}"}]
            client.admin.command("replSetInitiate", {"_id": REPLICA_SET, "members": members})
            eventually(lambda: mongo.hello().get("isWritablePrimary"))
            client.admin.command("createUser", "root", pwd="password", roles=["root"])
        with MongoClient(HOST, mongo.port, username="root", password="password") as client:
            yield client
    finally:
        mongo.kill()


@pytest.fixture
def url(root):
    name = f"rbs_{secrets.token_hex(4)}"
    root[name].command("createUser", "rbs", pwd="password", roles=["readWrite"])
    yield f"mongodb://rbs:password@{HOST}:{root.address[1]}/{name}?replicaSet={REPLICA_SET}"
    root.admin.command("configureFailPoint", "failCommand", mode="off")


def forbid(root, *commands):
    failure = {"failCommands": commands, "errorCode": UNAUTHORIZED}
    root.admin.command("configureFailPoint", "failCommand", mode="alwaysOn", data=failure)


@asynccontextmanager
async def in_a_transaction(url, key):
    """A process that has written a row and has no heartbeat. Gives its connection, and a call that lets it commit."""
    has_written, may_commit = asyncio.Event(), asyncio.Event()
    async with connect_mongo(url) as mongo:

        async def work(session):
            await mongo.database.rows.insert_one({"_id": key}, session=session)
            has_written.set()
            await may_commit.wait()

        async def commit():
            may_commit.set()
            await transaction

        transaction = asyncio.create_task(mongo.transact(work, patience=0))
        await has_written.wait()
        yield mongo, commit
        transaction.cancel()
        await asyncio.wait([transaction])


def put(store, key):
    return store.commit([key], lambda transaction: transaction.put(Row(key, b"mine")))


async def test_a_dead_process_is_cleared_away_and_a_slow_one_is_left_alone(root, url, caplog):
    # $currentOp is a stage of this command.
    forbid(root, "aggregate", "currentOp")
    async with (
        open_mongo_store(url) as store,
        in_a_transaction(url, "#slow") as (slow, commit_slow),
        repeating(slow.end_abandoned_transactions, HEARTBEAT_SECONDS),
        in_a_transaction(url, "#dead"),
    ):
        async with asyncio.timeout(10):
            await put(store, "#dead")

        assert (await store.get("#dead")).data == b"mine"
        await commit_slow()
        assert await slow.database.rows.find_one({"_id": "#slow"})
    assert caplog.messages == []


async def test_what_to_grant_is_said_once_at_the_start(root, url, caplog):
    forbid(root, "killSessions")
    async with in_a_transaction(url, "#dead") as (dead, _):
        caplog.clear()
        async with open_mongo_store(url) as store:
            [line] = caplog.messages
            assert "Allow this user the killSessions command" in line

            processes = root[dead.database.name].meta
            await asyncio.to_thread(eventually, lambda: not processes.find_one({"heartbeat": {"$exists": True}}))
            await put(store, "#other")

            assert caplog.messages == [line]


async def test_refused_writes_between_reads_are_one_line_that_quotes_no_data(root, url, caplog):
    async with open_mongo_store(url) as store:
        await put(store, "#first")
        forbid(root, "bulkWrite")
        for _ in range(3):
            with pytest.raises(Unavailable):
                await put(store, "#private")
            assert await store.get("#first")

    [line] = caplog.messages
    assert line.startswith("MongoDB failed")
    assert "{" not in line
