"""What a cluster asks of MongoDB for one read and one commit."""

import pytest
from pymongo import AsyncMongoClient

from rbs_core.model import clock
from rbs_core.storage.backends import open_store
from rbs_core.storage.cluster.mongo import connect_mongo
from rbs_core.storage.cluster.store import MongoStore
from rbs_core.storage.limits import StorageLimits
from rbs_core.storage.rows import Change, Row
from tools.databases import Mongo

NOT_WRITABLE_PRIMARY = 10107


@pytest.fixture(scope="module")
def mongo(tmp_path_factory):
    mongo = Mongo(tmp_path_factory.mktemp("mongo"), ["--setParameter=enableTestCommands=1"])
    mongo.start()
    yield mongo
    mongo.kill()


@pytest.fixture
def url(mongo, request):
    return mongo.url(request.node.name[:40])


@pytest.fixture
async def admin(url):
    async with AsyncMongoClient(url) as client:
        yield client.admin


def write_of_each_kind(transaction):
    new = Row("p/new", b"{}", version=transaction.next_version())
    transaction.put(new)
    transaction.record(Change(new.key, None, new, new.version, transaction.now, None))
    transaction.put(Row("p/replaced", b"2"))
    transaction.delete("p/deleted")


async def commands_of_a_commit(store, admin):
    """Commits an insert, a replacement, a delete and a change, and counts the commands that can carry them."""

    async def counts():
        commands = (await admin.command("serverStatus"))["metrics"]["commands"]
        return {name: commands[name]["total"] for name in ("bulkWrite", "insert", "commitTransaction")}

    await store.commit([], lambda transaction: [transaction.put(Row(key, b"1")) for key in ("p/replaced", "p/deleted")])
    keys, before = ["p/new", "p/replaced", "p/deleted"], await counts()
    await store.commit(keys, write_of_each_kind)
    after = await counts()

    assert [row and row.data for row in await store.get_few(keys)] == [b"{}", b"2", None]
    assert await store.settle() == 1
    return {name: after[name] - before[name] for name in after}


async def test_all_the_writes_of_a_commit_go_in_one_command(url, admin, tmp_path):
    async with open_store(tmp_path, url) as store:
        assert await commands_of_a_commit(store, admin) == {"bulkWrite": 1, "insert": 0, "commitTransaction": 1}


async def test_an_older_mongodb_gets_them_collection_by_collection(url, admin):
    async with connect_mongo(url, limits=StorageLimits(bulk_write_wire_version=1000)) as mongo:
        store = MongoStore(mongo, lambda topics: None, clock.now)
        assert await commands_of_a_commit(store, admin) == {"bulkWrite": 0, "insert": 2, "commitTransaction": 1}
        await store.close()


@pytest.mark.parametrize("fault", [{"errorCode": NOT_WRITABLE_PRIMARY}, {"closeConnection": True}])
@pytest.mark.parametrize("command", ["find", "bulkWrite"])
async def test_a_command_that_meets_a_failover_is_repeated(mongo, admin, tmp_path, command, fault):
    async with open_store(tmp_path, mongo.url("failover")) as store:
        data = tmp_path.name.encode()
        failure = {"failCommands": [command], **fault}

        await admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=failure)
        await store.commit([], lambda transaction: transaction.put(Row("p/a", data)))
        await admin.command("configureFailPoint", "failCommand", mode={"times": 1}, data=failure)
        row = await store.get("p/a")
        await admin.command("configureFailPoint", "failCommand", mode="off")

        assert row.data == data


async def test_rows_that_do_not_fit_in_one_reply_are_all_read_and_leave_no_cursor(url, admin, tmp_path):
    rows = [Row("p/a", b"a"), *(Row(f"p/large{number}", bytes(6 << 20)) for number in range(3))]
    keys = [row.key for row in rows]
    async with open_store(tmp_path, url) as store:
        await store.commit([], lambda transaction: [transaction.put(row) for row in rows])

        assert await store.get_few(keys) == rows
        assert await store.commit(keys, lambda transaction: list(map(transaction.get, keys))) == rows
        assert (await admin.command("serverStatus"))["metrics"]["cursor"]["open"]["total"] == 0
