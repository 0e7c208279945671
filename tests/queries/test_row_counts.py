"""A count of a whole collection, which the database does in parts."""

import pytest
from msgspec.structs import replace

from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.documents.queries.query import parse_query


async def count(shop):
    return await (await shop.runner.start(shop.call, parse_query(shop.call, "/items"))).count()


@pytest.mark.parametrize("rows_in_a_count", [2, 7, 1000])
async def test_the_parts_of_a_count_add_up(shop, rows_in_a_count):
    shop.set_limits(QueryLimits(rows_in_a_count=rows_in_a_count))
    assert await count(shop) == 0
    for batch in range(3):
        await shop.write({f"d{batch}-{n}": {} for n in range(20)})
    await shop.write({"beneath": {}}, "/items/d0-0/others")
    assert await count(shop) == 60


async def test_no_document_is_read_unless_one_has_expired(shop):
    await shop.write({"a": {}, "b": {}})
    assert (await count(shop), shop.store.rows_read) == (2, 0)

    def expire(transaction):
        transaction.put(replace(transaction.get("shop/items/a"), deadline=transaction.now - 1))

    await shop.store.commit(["shop/items/a"], expire)
    assert await count(shop) == 1
