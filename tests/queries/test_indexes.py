"""An index's life, and what it saves."""

import json

import pytest
from msgspec.structs import replace

from rbs_core.documents.queries.builder import IndexBuilder, IndexLimits
from rbs_core.documents.queries.indexes import CATALOGUES, catalogue_key
from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.model.errors import Unavailable
from tests.queries.in_process import call_to
from tests.support.config import open_project
from tests.support.overrides import server_with
from tests.support.waiting import eventually

BY_N = {"field": "n"}
DOWN = {"field": "n", "descending": True}


def numbered(count):
    return {f"d{n}": {"n": n, "kind": n % 3} for n in range(count)}


def entry_in(message):
    return json.loads(message[message.index("{") :])


async def test_the_suggested_entry_is_valid_however_many_fields_are_fixed(shop):
    shop.set_limits(QueryLimits(max_seconds=0))
    await shop.write(numbered(3))
    with pytest.raises(Unavailable) as refusal:
        await shop.page(where={f"f{n}": {"EQ": n} for n in range(12)}, orderBy=BY_N)
    assert call_to(indexes=[entry_in(str(refusal.value))])


async def test_the_cost_follows_the_result(shop):
    await shop.index(["kind", "n"], ["n"])
    await shop.write(numbered(1500))
    for query, expected in [
        ({"where": {"n": {"EQ": 1400}}}, [1400]),
        ({"where": {"n": {"GT": 1400, "LTE": 1402}}}, [1401, 1402]),
        ({"where": {"kind": {"EQ": 1}, "n": {"GTE": 1494}}}, [1495, 1498]),
        ({"where": {"kind": {"EQ": 1}}, "orderBy": DOWN}, [1498, 1495, 1492]),
        ({"where": {"n": {"GTE": 700}}, "orderBy": BY_N}, [700, 701, 702]),
        ({"orderBy": DOWN}, [1499, 1498, 1497]),
    ]:
        shop.store.rows_read = 0
        assert (await shop.page(**query, limit=3))[0] == [f"d{n}" for n in expected]
        assert shop.store.rows_read < 20, query


async def test_an_index_is_dropped_whole_and_can_come_back(shop):
    await shop.write(numbered(200))
    await shop.index(["n"])
    assert len(await shop.entries()) == 200
    await shop.declare()
    await shop.write({"d0": {"n": 500}, "d199": None})
    await shop.index(["n"])
    assert len(await shop.entries()) == 199
    assert (await shop.page(orderBy=DOWN, limit=2))[0] == ["d0", "d198"]
    await shop.index()
    assert (await shop.states(), await shop.entries()) == ([], [])


async def test_a_pattern_indexes_each_matching_collection_apart(shop):
    await shop.write({"a": {"n": 2}, "b": {"n": 1}}, "/users/ada/notes")
    await shop.write({"c": {"n": 0}}, "/users/bob/notes")
    await shop.write({"d": {"n": 0}}, "/users/ada/other")
    await shop.index(["n"], collection="/users/{userId}/notes")
    assert len(await shop.entries()) == 3
    assert await shop.names(path="/users/ada/notes", orderBy=BY_N) == ["b", "a"]
    await shop.declare(["n"], collection="/users/{renamed}/notes")
    assert await shop.states() == ["ready"]


async def test_a_shared_store_first_waits_for_transactions_that_do_not_know_the_index(shop):
    await shop.declare(["n"])
    assert not await IndexBuilder(shop.store, IndexLimits(shared_build_after_seconds=3600), is_shared=True).work()
    assert await shop.states() == ["building"]


async def test_a_document_that_moves_during_a_query_is_shown_once(shop):
    shop.set_limits(QueryLimits(rows_in_a_chunk=3))
    await shop.index(["n"])
    await shop.write(numbered(6))
    shop.store.after_read = lambda: shop.write({"d5": {"n": 1.5}})
    assert (await shop.page(orderBy=DOWN))[0] == ["d5", "d4", "d3", "d2", "d1", "d0"]


async def test_any_number_of_long_texts_that_start_alike_are_ordered(shop):
    shop.set_limits(QueryLimits(rows_in_a_chunk=4))
    await shop.index(["n"])
    await shop.write({f"d{n}": {"n": "x" * 300 + str(n * 7 % 10)} for n in range(10)})
    assert await shop.names(orderBy=DOWN, limit=2) == [f"d{n}" for n in (7, 4, 1, 8, 5, 2, 9, 6, 3, 0)]


def test_a_query_past_its_time_gives_the_index_that_a_server_then_builds(deploy):
    deployment = deploy(open_project("shop"))
    deployment.program = server_with(IndexLimits(shared_build_after_seconds=0), QueryLimits(max_seconds=0))
    server = deployment.start()
    server.anonymous("shop").put("/users/ada/notes/a", {"n": 1})
    stopped = server.anonymous("shop").send("QUERY_DOCUMENTS", {"path": "/users/ada/notes", "orderBy": DOWN})
    assert stopped.refusal == (503, "UNAVAILABLE")
    assert entry_in(stopped.message) == {"collection": "/users/{id1}/notes", "fields": ["n"]}
    assert server.anonymous("shop").send("LIST_COLLECTIONS", {"path": "/"}).refusal == (503, "UNAVAILABLE")

    assert server.reload(open_project("shop", indexes=[entry_in(stopped.message)]))
    eventually(lambda: server.admin("shop").call("rbs.admin.request.DESCRIBE_PROJECT")["indexesBuilding"] == 0)


async def test_the_builder_meets_only_projects_that_have_work_for_it(shop):
    async def listed():
        return list(await CATALOGUES.scan(shop.store, limit=10))

    key = catalogue_key("shop")
    await shop.declare(["n"])
    assert await listed() == [key]
    await shop.index(["n"])
    assert await listed() == []

    as_stored_before = replace(await shop.store.get(key), group=CATALOGUES.group(), order="shop")
    await shop.store.commit([], lambda transaction: transaction.put(as_stored_before))
    await shop.declare(["n"])
    assert (await listed(), await shop.states()) == ([], ["ready"])
