"""The client's queries, counts, nested updates and ordered watches, and the names that a `changes` handler gets."""

import asyncio

import pytest

from rbs_core.sdk import (
    Batch,
    Conflict,
    Count,
    Descending,
    DocumentChange,
    Group,
    NotFound,
    Service,
    changes,
    path,
)
from rbs_core.sdk.testing import core_fixture
from tests.support.waiting import PATIENCE, eventually

seen = []


@changes("/teams/{team}/cards", recursive=False)
async def card_changed(context, change: DocumentChange):
    seen.append(("card", change.path, change.names))


@changes("/teams/{id}/{rest=**}")
async def anything_changed(context, change: DocumentChange):
    seen.append(("any", change.path, change.names))


INDEXES = [
    {"collection": "/orgs/{org}/tickets", "fields": ["rank"], "across": True},
    {"collection": "/orgs/{org}/tickets", "search": ["title"]},
]
core = core_fixture(Service("acme.teams", [card_changed, anything_changed]), template={"indexes": INDEXES})

TICKETS = path("orgs", "a", "tickets")


@pytest.fixture(scope="module")
def reader(core):
    batch = Batch().put("/orgs/b/tickets/t1", {"rank": 0, "title": "Elsewhere"})
    batch.put(TICKETS / "t1", {"rank": 1, "title": "Printer", "cost": 0.1})
    batch.put(TICKETS / "t2", {"rank": 2, "title": "Printing", "cost": 0.2})
    core.admin.commit(batch.put(TICKETS / "t3", {"rank": 1, "title": "Rain"}))
    return core.user()


def ids(documents):
    return [document.id for document in documents]


def soon(work):
    return asyncio.wait_for(work, PATIENCE)


def test_a_query_takes_or_several_sort_keys_select_and_search(reader):
    assert ids(reader.query(TICKETS, {"OR": [{"rank": {"EQ": 2}}, {"title": {"STARTS_WITH": "R"}}]})) == ["t2", "t3"]
    assert ids(reader.query(TICKETS, order_by=["rank", Descending("title")])) == ["t3", "t1", "t2"]
    assert [document.data for document in reader.query(TICKETS, select="cost")] == [{"cost": 0.1}, {"cost": 0.2}, {}]
    assert ids(reader.query(TICKETS, search="PRINT")) == ["t2", "t1"]
    assert ids(reader.query(TICKETS, search="")) == []
    with pytest.raises(ValueError, match="Descending"):
        list(reader.query(TICKETS, order_by=["rank", "title"], descending=True))


def test_a_query_across_collections_gives_documents_that_share_an_id(reader):
    found = reader.query(path("orgs").any / "tickets", order_by="rank", limit=2)
    assert [document.path for document in found] == ["/orgs/b/tickets/t1", "/orgs/a/tickets/t1"]


def test_a_count_has_sums_and_groups(reader):
    assert reader.count(TICKETS, {"rank": {"EQ": 1}}) == Count(2, {})
    groups = [Group(1, 1, {"cost": 0.1}), Group(2, 1, {"cost": 0.2})]
    assert reader.count(TICKETS, search="print", sum="cost", group_by="rank") == Count(2, {"cost": 0.3}, groups)


def test_a_put_updates_replaces_and_asks_for_a_document_also_in_a_batch(reader):
    reader.put("/notes/n", {"old": 1}, update={"a.tags": {"UNION": ["x"]}})
    assert reader.get("/notes/n").data == {"old": 1, "a": {"tags": ["x"]}}
    reader.commit(Batch().put("/notes/n", {"new": 1}, replace=True).put("/notes/n", update={"a.b": {"INCREMENT": 2}}))
    assert reader.get("/notes/n").data == {"new": 1, "a": {"b": 2}}
    with pytest.raises(NotFound):
        reader.put("/notes/absent", {"n": 1}, if_exists=True)


def test_a_document_lasts_while_its_socket_does(core, reader):
    connections = reader.connections()
    connection_id = next(connections)
    reader.commit(Batch().put("/online/me", while_connected=connection_id))
    assert reader.get("/online/me")
    with pytest.raises(Conflict):
        core.user("another").put("/online/another", while_connected=connection_id)
    connections.close()
    eventually(lambda: reader.get("/online/me") is None)


def test_a_window_stays_in_order_and_a_query_goes_on_past_it(reader):
    for n in (1, 2, 3):
        reader.put(f"/scores/s{n}", {"n": n})
    with reader.watch("/scores", order_by="n", descending=True, limit=2) as watch:
        assert ids(next(watch).documents.values()) == ["s3", "s2"]
        older = reader.query("/scores", order_by=Descending("n"), pagination_token=watch.pagination_token)
        assert ids(older) == ["s1"]

        reader.put("/scores/s4", {"n": 4})
        update = next(watch)
        assert (ids(update.documents.values()), ids(update.changed)) == (["s4", "s3"], ["s4"])
        assert update.removed == update.pushed_out == ["/scores/s2"]

        reader.put("/scores/s3", {"n": 5})
        assert ids(watch.sync()) == ["s3", "s4"]
        reader.delete("/scores/s4")
        assert ids(watch.sync()) == ["s3", "s2"]
        update = next(watch)
        assert (ids(update.changed), update.removed, update.pushed_out) == (["s3", "s2"], ["/scores/s4"], [])
    assert list(watch) == []


def test_a_window_grows(reader):
    for n in range(4):
        reader.put(f"/growing/s{n}", {"n": n})
    with reader.watch("/growing", order_by="n", limit=1) as watch:
        assert ids(watch.extend(2)) == ids(next(watch).changed) == ["s0", "s1"]
        assert ids(watch.extend(9)) == ["s0", "s1", "s2", "s3"]
        assert ids(next(watch).changed) == ["s2", "s3"]
        with pytest.raises(ValueError, match="no lower"):
            watch.extend(3)


async def test_a_grown_window_keeps_its_length_over_a_lost_connection(core, user, relay):
    core.admin.commit(Batch().put("/grown/a", {"n": 1}).put("/grown/b", {"n": 2}).put("/grown/c", {"n": 3}))
    async with user.watch("/grown", order_by="n", limit=1) as watch:
        await soon(watch.extend(3))
        await anext(watch)
        relay.cut()
        core.admin.put("/grown/c", {"n": 4})
        relay.is_down = False
        update = await soon(anext(watch))
        assert (ids(update.documents.values()), ids(update.changed), update.removed) == (["a", "b", "c"], ["c"], [])


async def test_a_sync_outlasts_a_lost_connection_while_another_task_iterates(core, user, relay):
    async with user.watch("/cut", order_by="n", limit=2) as watch:
        assert await soon(watch.sync()) == []
        await anext(watch)
        waiting = asyncio.create_task(soon(anext(watch)))
        relay.cut()
        core.admin.commit(Batch().put("/cut/c", {"n": 3}).put("/cut/b", {"n": 2}).put("/cut/a", {"n": 1}))
        syncing = asyncio.create_task(soon(watch.sync()))
        relay.is_down = False
        assert ids(await syncing) == ids((await waiting).changed) == ["a", "b"]
        waiting = asyncio.create_task(soon(anext(watch, "ended")))
        await asyncio.sleep(0.01)
    assert await waiting == "ended"


async def test_a_watch_that_core_closes_for_falling_behind_watches_again(core, user, relay):
    async with user.watch("/behind") as watch:
        await soon(anext(watch))
        # While this blocks, the relay passes nothing on, so the messages pile up in core.
        for _ in range(24):
            core.admin.push(user.user_id, "x" * 1_000_000)
        core.admin.put("/behind/a")
        assert ids((await soon(anext(watch))).changed) == ["a"]
    assert relay.sent.count(b"GET /live") == 2


async def test_a_wait_that_times_out_does_not_end_a_watch(user):
    async with user.watch("/quiet") as watch:
        await soon(anext(watch))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(watch), 0.01)
        await user.put("/quiet/a")
        assert ids((await soon(anext(watch))).changed) == ["a"]


def test_a_changes_handler_gets_the_paths_names_and_may_keep_to_one_depth(core):
    for each in ("/teams/t", "/teams/t/cards/c/notes/n", "/teams/t/cards/c"):
        core.admin.put(each)
    eventually(lambda: len(seen) >= 4)
    assert sorted(seen) == [
        ("any", "/teams/t", {"id": "t", "rest": ""}),
        ("any", "/teams/t/cards/c", {"id": "t", "rest": "cards/c"}),
        ("any", "/teams/t/cards/c/notes/n", {"id": "t", "rest": "cards/c/notes/n"}),
        ("card", "/teams/t/cards/c", {"team": "t"}),
    ]
    with pytest.raises(ValueError, match="any depth"):
        changes("/teams/{rest=**}", recursive=False)
