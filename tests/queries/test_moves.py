"""A document that matches throughout a query is found, wherever a write moves it in the indexes meanwhile."""

import pytest

from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.documents.queries.query import parse_query

# Each with two values that match.
QUERIES = {
    "in": ({"where": {"a": {"IN": [1, 2]}}}, {"a": 1}, {"a": 2}),
    "or": ({"where": {"OR": [{"a": {"EQ": 1}}, {"b": {"EQ": 1}}]}}, {"a": 1, "b": 0}, {"a": 0, "b": 1}),
    "range": ({"where": {"a": {"GT": 0}}}, {"a": 1}, {"a": 2}),
    "search": ({"search": "red"}, {"title": "red", "body": ""}, {"title": "", "body": "red"}),
}
INDEXES = [{"fields": ["a"]}, {"fields": ["b"]}, {"search": ["title", "body"]}]


@pytest.mark.parametrize("padding", ["", "x" * 100_000], ids=["small", "logged as deltas"])
@pytest.mark.parametrize(("query", "one", "other"), QUERIES.values(), ids=QUERIES)
async def test_a_page_and_a_count_find_documents_that_swap_places(shop, query, one, other, padding):
    shop.set_limits(QueryLimits(rows_in_a_chunk=3))
    await shop.configure(indexes=[{"collection": "/items", **index} for index in INDEXES])
    before = {f"d{n}": {**(one, other)[n % 2], "padding": padding} for n in range(8)}
    after = {f"d{n}": (other, one)[n % 2] for n in range(8)}

    await shop.write(before)
    shop.store.after_read = lambda: shop.write(after)
    assert sorted((await shop.page(**query))[0]) == sorted(before)

    shop.store.after_read = lambda: shop.write(before)
    run = await shop.runner.start(shop.call, parse_query(shop.call, "/items", **query))
    assert sum([len(documents) async for documents in run.in_any_order()]) == len(before)
    assert shop.store.after_read is None
