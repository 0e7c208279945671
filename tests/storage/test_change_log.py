import asyncio
import random

import msgspec
import pytest

from rbs_core.documents.sweeper import Sweeper
from rbs_core.documents.writes import Put, keys_to_write, live_row, remove
from rbs_core.model import clock
from rbs_core.model.document import Patch
from rbs_core.storage.cluster.mongo import connect_mongo
from rbs_core.storage.rows import Author, Row
from rbs_core.storage.transaction import MAX_RECORD_BYTES
from rbs_core.storage.versions import Logged, in_full

ADA = Author("member", "ada")


async def put(store, key, data, **fields):
    return await store.commit(keys_to_write([key]), Put(key, Patch(data), ADA, **fields).apply)


async def delete(store, key):
    def decide(transaction):
        if row := live_row(transaction, key):
            remove(transaction, row, ADA)

    await store.commit(keys_to_write([key]), decide)


async def records_of(store):
    last, records = await store.settle(), []
    while (position := records[-1].position if records else 0) < last:
        records += await store.changes(position, 50)
    return records


async def changes_of(store):
    records = await records_of(store)
    return await in_full(store, [Logged(record.position, change) for record in records for change in record.changes()])


async def test_each_documents_changes_follow_on_across_processes(backend, peer):
    keys = [f"p/c/{number}" for number in range(3)]

    async def churn(seed, store):
        chance = random.Random(seed)
        for step in range(25):
            key = chance.choice(keys)
            # Together in one group, a put and a delete leave no row behind for another process to conflict with.
            calls = [put(store, key, {"by": seed, "step": step}), delete(store, key)]
            await asyncio.gather(*calls) if chance.random() < 0.5 else [await call for call in reversed(calls)]
            if chance.random() < 0.2:
                await store.settle()

    await asyncio.gather(*(churn(seed, side.store) for seed, side in enumerate((backend, peer) * 2)))
    rows, changes = {}, await changes_of(backend.store)
    for change in changes:
        assert change.old == rows.get(change.key)
        rows[change.key] = change.new
    assert sum(change.new is not None for change in changes) == 100
    assert {key: row for key, row in rows.items() if row} == await backend.store.get_many(keys)


async def test_a_refused_write_records_nothing(store):
    await put(store, "p/c/d", {"a": 1})
    with pytest.raises(Exception, match="ifNotExist"):
        await put(store, "p/c/d", {"a": 2}, if_not_exist=True)
    assert [change.new.data for change in await changes_of(store)] == [b'{"a":1}']


async def test_a_put_over_an_expired_document_records_a_delete_then_a_create(store, put_rows):
    expired = Row("p/c/d", b'{"old":1}', deadline=1)
    await put_rows(expired)
    created = await put(store, "p/c/d", {"new": 1})
    assert [(c.old, c.new, c.author) for c in await changes_of(store)] == [(expired, None, None), (None, created, ADA)]
    assert (created.data, created.deadline) == (b'{"new":1}', None)


async def test_the_sweeper_removes_what_is_due_and_records_only_documents(store, put_rows):
    expired, living = Row("p/c/old", b"{}", deadline=1), Row("p/c/new", b"{}", deadline=clock.now() + clock.DAY)
    await put_rows(expired, living, Row("#own/1", deadline=1))
    assert await Sweeper(store).sweep() is False
    assert [row.key for row in await store.keys("", "z", 10)] == [living.key]
    assert [(c.old, c.new, c.author) for c in await changes_of(store)] == [(expired, None, None)]


async def test_large_groups_are_split_into_records(store):
    await asyncio.gather(*(put(store, "p/c/d", {"n": number, "text": "x" * 900_000}) for number in range(12)))
    assert max(len(record.encoded) for record in await records_of(store)) <= MAX_RECORD_BYTES
    assert [msgspec.json.decode(change.new.data)["n"] for change in await changes_of(store)] == list(range(12))
    assert sum(len(record.encoded) for record in await store.changes(0, 50)) <= 2 * MAX_RECORD_BYTES


async def test_trimming_keeps_what_is_young_or_unread_and_positions_go_on(store):
    for number in range(4):
        await put(store, "p/c/d", {"n": number})
    last, soon = await store.settle(), clock.now() + clock.HOUR
    assert await store.trim(last, clock.now() - clock.HOUR, 10) == 0
    assert await store.trim(last - 1, soon, 2) == 2
    assert await store.trim(last - 1, soon, 2) == 1
    assert [record.position for record in await store.changes(0, 10)] == [last]
    assert await store.trim(last, soon, 10) == 1
    assert await store.settle() == last
    await put(store, "p/c/d", {})
    assert await store.settle() == last + 1


@pytest.mark.cluster_only
async def test_a_transaction_that_its_process_abandoned_is_ended(settings, store):
    await put(store, "p/c/d", {"a": 1})
    async with connect_mongo(settings.mongo_url) as stalled, stalled.sessions.borrow() as session:
        await session.start_transaction()
        await stalled.database.rows.delete_one({"_id": "p/c/d"}, session=session)
        assert (await put(store, "p/c/d", {"b": 2})).data == b'{"a":1,"b":2}'
