"""A query that is sent again reuses its parsing and its plan, and nothing else."""

import pytest
from msgspec.structs import replace

from rbs_core.model.caller import THE_ADMIN
from rbs_core.model.errors import BadRequest

ACROSS = "/shops/{shop}/items"


async def test_it_sees_each_write_and_tells_alike_operands_apart(shop):
    await shop.write({"one": {"n": 1}, "yes": {"n": True}, "text": {"n": "1"}})
    for operand, expected in [(1, ["one"]), (True, ["yes"]), ("1", ["text"])] * 2:
        assert await shop.names(where={"n": {"EQ": operand}}) == expected

    await shop.write({"one": None, "other": {"n": 1.0}})
    assert await shop.names(where={"n": {"EQ": 1}}) == ["other"]


async def test_it_takes_up_an_index_once_that_is_built_and_leaves_it_once_it_is_dropped(shop):
    async def rows_read():
        shop.store.rows_read = 0
        assert await shop.names(where={"n": {"GT": 298}}) == ["d299"]
        return shop.store.rows_read

    await shop.write({f"d{n}": {"n": n} for n in range(300)})
    await shop.declare(["n"])
    with_index = shop.call
    assert await rows_read() >= 300

    await shop.index(["n"])
    shop.call = with_index
    assert await rows_read() < 10

    await shop.index()
    shop.call = with_index
    assert await rows_read() >= 300


async def test_it_is_allowed_by_the_present_caller_and_template(shop):
    await shop.write({"a": {}}, collection="/shops/x/items")
    await shop.configure(indexes=[{"collection": ACROSS, "fields": ["createdAt"], "across": True}])
    assert await shop.names(path=ACROSS) == ["a"]

    await shop.configure(indexes=[])
    user, shop.call = shop.call, replace(shop.call, caller=THE_ADMIN)
    assert await shop.names(path=ACROSS) == ["a"]
    shop.call = user
    with pytest.raises(BadRequest, match="across"):
        await shop.names(path=ACROSS)
