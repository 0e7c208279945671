"""The changes of large documents are stored as deltas, and every reader gets them whole."""

import asyncio
import random

import msgspec

from rbs_core.services.events.deliveries import parking_of
from rbs_core.storage.change_log import END_OF_TIME
from rbs_core.storage.rows import Row
from rbs_core.storage.versions import Logged, in_full
from tests.history.calls import random_text
from tests.storage.test_change_log import delete, put, records_of
from tests.support.services import FakeService, failure, in_turn, project_with
from tests.support.services import data as answer_with
from tests.support.waiting import eventually

CHANGED = "rbs.core.event.DOCUMENT_CHANGED"


async def entries_of(store):
    return [Logged(record.position, change) for record in await records_of(store) for change in record.changes()]


async def test_any_change_is_rebuilt_whatever_came_after_it_or_was_trimmed_before_it(store):
    chance, rows = random.Random(1), {}
    texts = ["", random_text(5000, 1), random_text(5000, 1) + "more", random_text(20_000, 2)]

    async def change(key, number):
        if chance.random() < 0.03:
            await delete(store, key)
            return
        text = {"text": chance.choice(texts)} if chance.random() < 0.15 else {}
        row = await put(store, key, {"first": number, **text, "last": number})
        rows[row.version] = row

    for number in range(60):
        await asyncio.gather(*(change(f"p/c/{chance.randrange(2)}", number) for _ in range(4)))
    entries = await entries_of(store)
    assert sum(bool(each.delta and not each.new.data) for _, each in entries) > 50
    await store.trim(entries[40].position, END_OF_TIME, 1000)
    kept = [entry for entry in entries if entry.position > entries[40].position]

    for wanted in (kept, kept[::7], *([entry] for entry in kept[::5])):
        for (_, stored), whole in zip(wanted, await in_full(store, wanted), strict=True):
            assert [whole.old, whole.new] == [row and rows[row.version] for row in (stored.old, stored.new)]


async def test_a_change_whose_base_was_edited_is_lost_and_not_misread(store):
    await put(store, "p/c/a", {"n": 0, "text": random_text(5000)})
    last = None
    while last is None or last.change.new.data:
        row = await put(store, "p/c/a", {"n": 1})
        last = (await entries_of(store))[-1]
    edited = Row(row.key, msgspec.json.encode({"n": 1, "text": random_text(5000, 1)}), version=row.version)
    await store.commit([], lambda transaction: transaction.put(edited))
    assert await in_full(store, [last]) == [None]


def test_increments_of_a_large_document_take_little_room_while_a_subscriber_is_down(serve_in_process):
    text, count = random_text(50_000), 80
    with FakeService("acme.audit") as audit:
        gate = audit.hold(CHANGED)
        project = project_with("shop", audit, subscriptions=[{"subscriptionPath": "/big", "subscriberId": audit.id}])
        server = serve_in_process(project, audit.manifest())
        admin, store = server.admin("shop"), server.core.store

        def parked():
            return server.run(store.scan(parking_of("shop", audit.id), None, count + 1))

        admin.put("/big/a", {"n": 0, "text": text})
        for _ in range(count // 10):
            admin.call("WRITE_BATCH", {"writes": [{"put": {"path": "/big/a", "increment": {"n": 1}}}] * 10})
        eventually(lambda: len(parked()) == count)
        logged = sum(len(record.encoded) for record in server.run(records_of(store)))
        assert logged + sum(row.size for row in parked()) < count * 2 * len(text) / 10

        audit.on(CHANGED, in_turn(failure(500, headers={"x-rbs-retry-limit": "0"}), answer_with({})))
        gate.open()
        heard = [call.payload for call in audit.wait_for(CHANGED, count + 1)]
    versions = [{"n": number, "text": text} for number in range(count + 1)]
    assert [(each["oldData"], each["data"]) for each in heard] == list(zip([None, *versions], versions, strict=False))
    [letter] = admin.call("rbs.admin.request.LIST_DEAD_LETTERS")["data"]
    assert letter["payload"] == heard[1]
