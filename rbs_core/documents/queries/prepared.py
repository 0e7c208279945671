"""Remembers how recent queries were parsed and planned, as a database keeps prepared statements. It holds no result."""

from typing import Any

import msgspec

from rbs_core.documents.queries.branches import branches_of
from rbs_core.documents.queries.filters import Expression
from rbs_core.documents.queries.indexes import Index
from rbs_core.documents.queries.ordering import Order, OrderBy
from rbs_core.documents.queries.planner import Planner
from rbs_core.documents.queries.query import Query, parse_query
from rbs_core.project.call import Call

_MAX_QUERIES = 512
# A longer query, or one with several sides of OR, may take far more memory.
_MAX_TEXT_BYTES = 512


class Planning:
    """The planner for a query's filter, which is made again only for other indexes or another order.

    required: what all results meet, by `where` and by the rules.
    """

    def __init__(self, query: Query, required: Expression) -> None:
        self.query = query
        self.required = required
        self.branches = branches_of(required)
        self._last: tuple[list[Index], Order | None, Planner] | None = None

    def planner(self, indexes: list[Index], order: Order | None) -> Planner:
        """`indexes` are the ready ones for its collections."""
        if self._last is None or self._last[0] != indexes or self._last[1] is not order:
            self._last = indexes, order, Planner(self.query, self.branches, indexes, order)
        return self._last[2]


class PreparedQueries:
    """The short queries that a process has lately been sent. When it is full, it starts again."""

    def __init__(self) -> None:
        # Each with the template's indexes that allowed it, which a reload replaces.
        self._by_text: dict[bytes, tuple[object, Query]] = {}
        self._plannings: dict[Query, Planning] = {}

    def parse(
        self, call: Call, path: str, where: dict[str, Any], order_by: OrderBy | list[OrderBy] | None, search: str | None
    ) -> Query:
        """As `parse_query`."""
        text = msgspec.json.encode((call.project.id, call.caller.is_admin, path, where, order_by, search))
        if (known := self._by_text.get(text)) and known[0] is call.project.indexes:
            return known[1]
        query = parse_query(call, path, where, order_by, search)
        if len(text) <= _MAX_TEXT_BYTES and b'"OR"' not in text:
            if len(self._plannings) >= _MAX_QUERIES:
                self._by_text, self._plannings = {}, {}
            self._by_text[text] = call.project.indexes, query
            self._plannings[query] = Planning(query, query.where.expression)
        return query

    def planning_of(self, query: Query) -> Planning:
        """For a run to which the rules add no condition."""
        return self._plannings.get(query) or Planning(query, query.where.expression)
