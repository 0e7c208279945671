"""A parsed query: which documents are in its result, and where each stands. The planner only finds them faster."""

import json
from typing import Any

from rbs_core.documents.queries.collection_set import CollectionSet, parse_collection_set
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.filters import Filter
from rbs_core.documents.queries.ordering import SEPARATOR, OrderBy, compile_order, reverse
from rbs_core.documents.queries.words import TextSearch
from rbs_core.model.errors import BadRequest
from rbs_core.project.call import Call


class Query:
    """A query's path, `where`, order and search, checked and compiled."""

    def __init__(
        self,
        collections: CollectionSet,
        where: dict[str, Any],
        order_by: list[OrderBy],
        search: TextSearch | None = None,
    ) -> None:
        self.collections = collections
        self.where = Filter(where)
        self.search = search
        bounds_created_at = any(each.field == "createdAt" and each.is_range for each in self.where.conditions)
        # None if the result is ranked by the search.
        self.order = compile_order(tuple(order_by), bounds_created_at) if order_by or not search else None
        # Tells this query from all others, for its page tokens.
        self.identity = (collections.key, collections.names, where, order_by, search and (search.fields, search.words))

    def matches(self, document: Document) -> bool:
        """Whether a document meets `where` and the search."""
        return self.where.matches(document) and (self.search is None or self.search.relevance(document) is not None)

    def position(self, document: Document) -> str:
        """Where a matching document stands. The result is sorted by this text, which no two documents share."""
        if self.order:
            return self.order.position(document)
        assert self.search
        return f"{self.search.relevance(document)}{SEPARATOR}{reverse(document.row.order)}"


def parse_query(
    call: Call,
    path: str,
    where: dict[str, Any] | None = None,
    order_by: OrderBy | list[OrderBy] | None = None,
    search: str | None = None,
) -> Query:
    """Checks the parts of a query, also against what the template's indexes allow. Raises BadRequest."""
    collections = parse_collection_set(call.project.id, path)
    entries = [
        each for each in call.project.indexes.matching(collections.names) if collections.is_within(each.collection)
    ]
    if collections.is_across and not call.caller.is_admin and not any(entry.across for entry in entries):
        entry = {"collection": collections.pattern, "fields": ["createdAt"], "across": True}
        raise BadRequest(f"the template allows no query across these collections; {advice_to_add(entry)}")
    text_search = None
    if search is not None:
        searchable = [entry for entry in entries if entry.search]
        if not searchable:
            entry = {"collection": collections.pattern, "search": ["title"]}
            entry |= {"across": True} if collections.is_across else {}
            raise BadRequest(f"search needs to know which fields to search; with your own, {advice_to_add(entry)}")
        text_search = TextSearch(search, searchable[0].search)
    keys = [order_by] if isinstance(order_by, OrderBy) else order_by or []
    return Query(collections, where or {}, keys, text_search)


def advice_to_add(entry: dict[str, Any]) -> str:
    """The end of an error's message, which gives an entry for the template's indexes."""
    return f"add to the template's indexes: {json.dumps(entry, ensure_ascii=False)}"
