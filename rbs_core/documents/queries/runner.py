"""Runs queries for a caller: under the access rules, within the time limit, and by the best plans that there are."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from operator import attrgetter

from rbs_core.documents.guard import Guard, denied
from rbs_core.documents.queries.copies import CollectionCopies, Reader
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.filters import AllOf
from rbs_core.documents.queries.indexes import Index, catalogue_key, indexes_matching
from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.documents.queries.moves import updated_since
from rbs_core.documents.queries.ordering import END, Order
from rbs_core.documents.queries.planner import Planner
from rbs_core.documents.queries.prepared import Planning, PreparedQueries
from rbs_core.documents.queries.progress import FirstMatches, Match, RunningPlan
from rbs_core.documents.queries.query import Query, advice_to_add
from rbs_core.documents.queries.recent import RecentDocuments
from rbs_core.documents.queries.reports import QueryReport, fields_of, index_for
from rbs_core.documents.queries.row_counts import count_in_parts, may_hold_expired
from rbs_core.documents.queries.rule_filters import filter_of_rules
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.model.errors import NeedsOperator
from rbs_core.model.path import Path
from rbs_core.project.call import Call
from rbs_core.rules.context import Validity
from rbs_core.storage.interfaces import Store
from rbs_core.storage.rows import Row, bytes_in

# A chunk is matched in a thread if its bytes, times the conditions that may each go through them all, pass this.
_WORK_ON_THE_LOOP = 4 << 20
_CONDITIONS_FOR_A_SEARCH = 64
# A reserve plan gets its first turn once each of the others has read about so many rows more than are wanted.
_COST_BEFORE_A_RESERVE = 500


class QueryRunner:
    """Starts the queries of one process. `observers` hear of each that no index served, and must not raise."""

    def __init__(
        self, store: Store, tokens: PageTokens, limits: QueryLimits, copies: CollectionCopies | None = None
    ) -> None:
        self.store = store
        self.copies = copies
        self.recent = RecentDocuments()
        self.prepared = PreparedQueries()
        self.limits = limits
        self.observers: list[Callable[[QueryReport], None]] = []
        self._tokens = tokens

    async def start(self, call: Call, query: Query, validity: Validity | None = None) -> "QueryRun":
        """Prepares a query. Raises AccessDenied if the rules deny every document that it could find.

        validity: learns until when the run's decisions stand, where rules read the time.
        """
        guard, names = Guard(self.store, call, "read", validity), (*query.collections.names, None)
        decision = await guard.evaluate(names)
        if decision is False:
            raise denied("read", Path.trusted(query.collections.text))
        if decision:
            return QueryRun(self, call, self.prepared.planning_of(query), None)
        required = filter_of_rules(call.project.access, guard.known_context(names))
        return QueryRun(self, call, Planning(query, AllOf([required, query.where.expression])), guard)

    def token(self, query: Query, position: str) -> str:
        """The _paginationToken with which QUERY_DOCUMENTS goes on past a position."""
        return self._tokens.seal(position, query.identity)


class QueryRun:
    """One caller's view of a query's result: the live documents that match, and that the caller may read.

    guard: None if the caller may read every document.
    """

    def __init__(self, runner: QueryRunner, call: Call, planning: Planning, guard: Guard | None) -> None:
        self._runner = runner
        self._store = runner.store
        self._limits = runner.limits
        self._call = call
        self._planning = planning
        self._query = planning.query
        self._guard = guard
        self.required = planning.required
        self._branches = planning.branches

    @property
    def reads_everything(self) -> bool:
        """Whether the rules let the caller read every document of the query's collections."""
        return self._guard is None

    async def first(
        self, count: int, after: str = "", max_bytes: int | None = None, trim: Callable[[Row], Row] | None = None
    ) -> list[Match]:
        """The first `count` results past a position, in order.

        max_bytes: it ends with the document whose data passes this, but gives at least two.
        trim: gives what is to be kept of a row, which is also what counts towards `max_bytes`.
        """
        order = self._query.order
        planner, best = await self._planner(order), FirstMatches(count, max_bytes)
        # One more row than is wanted shows that the last of those has no tie still to come.
        plans = [RunningPlan(walks, count + 1, self._limits.rows_in_a_chunk) for walks in planner.plans(after)]
        if reserve := planner.reserve_plan(after):
            plans.append(RunningPlan(reserve, count + 1, self._limits.rows_in_a_chunk))
            plans[-1].cost = _COST_BEFORE_A_RESERVE + count
        async with aclosing(self._candidates(planner, plans, order, lambda: best.cutoff)) as chunks:
            async for rows in chunks:
                matches = await self._readable(await self._matches(rows, after, best.cutoff))
                if trim:
                    matches = [match.trimmed_to(trim(match.document.row)) for match in matches]
                if matches:
                    best.add(matches)
        return best.matches

    async def in_order(self, after: str = "") -> AsyncIterator[list[Match]]:
        """All results past a position, in order and in chunks. Each chunk costs as much as a page."""
        page = self._limits.page
        while matches := await self.first(page.max_items, after, page.max_bytes):
            yield matches
            after = matches[-1].position

    async def in_any_order(self) -> AsyncIterator[list[Document]]:
        """All results, each once, in chunks. What the caller spends on them counts towards the time limit."""
        planner, most = await self._planner(None), self._limits.rows_in_a_chunk
        choices = planner.plans(None)
        plans = [RunningPlan(walks, most, most) for walks in choices]
        may_repeat = sum(map(len, choices)) > 1 or planner.may_miss_a_move
        seen: set[str] | None = set() if may_repeat else None
        async with aclosing(self._candidates(planner, plans, None, lambda: END)) as chunks:
            async for rows in chunks:
                if seen is not None:
                    rows = list({row.order: row for row in rows if row.order not in seen}.values())
                matches = await self._readable(await self._matches(rows, None, END))
                if seen is not None:
                    seen.update(match.document.row.order for match in matches)
                if matches:
                    yield [match.document for match in matches]

    async def count(self) -> int:
        """How many results there are. Where that is every document of a collection, none is read."""
        query, total = self._query, 0
        is_whole = self.reads_everything and not (query.where.conditions or query.search or query.collections.is_across)
        if not is_whole or await may_hold_expired(self._store, query.collections.key):
            return sum([len(documents) async for documents in self.in_any_order()])
        began, planner = time.monotonic(), await self._planner(None)
        async for count in count_in_parts(self._store, query.collections.key, self._limits.rows_in_a_count):
            self._check_time(began, planner, None)
            total += count
        return total

    async def _candidates(
        self, planner: Planner, plans: list[RunningPlan], order: Order | None, cutoff: Callable[[], str]
    ) -> AsyncGenerator[list[Row], None]:
        """Chunks of rows that hold every result up to a position, which may come nearer as they are taken."""
        began, reader = time.monotonic(), self._reader()
        try:
            log_position = await self._store.settle() if planner.may_miss_a_move else None
            while all(plan.reached < cutoff() for plan in plans):
                self._check_time(began, planner, order)
                yield await min(plans, key=attrgetter("cost")).advance(reader)
            if log_position is not None:
                async for rows in updated_since(self._store, self._query.collections, log_position):
                    self._check_time(began, planner, order)
                    yield rows
        finally:
            self._report(began, planner, order)

    def _reader(self) -> Reader:
        collections = self._query.collections
        return Reader(self._store, None if collections.is_across else self._runner.copies, collections.key)

    async def _planner(self, order: Order | None) -> Planner:
        indexes: list[Index] = []
        if self._may_use_an_index():
            collections = self._query.collections
            catalogue = await self._store.get(catalogue_key(self._call.project.id))
            indexes = [
                index
                for index in indexes_matching(catalogue, collections.names)
                if index.state == "ready"
                and index.is_across == collections.is_across
                and collections.is_within(index.collection)
            ]
        return self._planning.planner(indexes, order)

    def _may_use_an_index(self) -> bool:
        """Spares most other queries the round trip for the catalogue."""
        if self._query.search or self._query.collections.is_across:
            return True
        fields, entries = fields_of(self._query, self._branches), self._call.project.indexes
        return any(each.fields and each.fields[0] in fields for each in entries.matching(self._query.collections.names))

    async def _matches(self, rows: list[Row], after: str | None, cutoff: str) -> list[Match]:
        passes = len(self._query.where.conditions) + (_CONDITIONS_FOR_A_SEARCH if self._query.search else 0)
        if passes > 1 and passes * bytes_in(rows) > _WORK_ON_THE_LOOP:
            return await asyncio.to_thread(self._match, rows, after, cutoff)
        return self._match(rows, after, cutoff)

    def _match(self, rows: list[Row], after: str | None, cutoff: str) -> list[Match]:
        """The rows that match, between two positions. With None for the first, they get no position."""
        query, now = self._query, self._store.now()
        if query.collections.is_across:
            rows = [row for row in rows if query.collections.holds(row.key)]
        living = self._runner.recent.documents_for(rows, now)
        documents = list(filter(query.matches if query.search else query.where.matches, living))
        if after is None:
            return [Match("", document, 0) for document in documents]
        positions = map(query.order.position if query.order else query.position, documents)
        return [
            Match(position, document, len(document.row.data))
            for position, document in zip(positions, documents, strict=True)
            if after < position <= cutoff
        ]

    async def _readable(self, matches: list[Match]) -> list[Match]:
        if self._guard is None or not matches:
            return matches
        decisions = await self._guard.evaluate_rows([match.document.row for match in matches])
        return [match for match, is_allowed in zip(matches, decisions, strict=True) if is_allowed]

    def _check_time(self, began: float, planner: Planner, order: Order | None) -> None:
        if time.monotonic() - began <= self._limits.max_seconds:
            return
        branch = planner.unserved_branch() or next(iter(self._branches), None)
        entry = index_for(self._query, branch, order) if branch else None
        advice = "no index can serve it, so narrow it with EQ, IN, CONTAINS or a range on an indexed field"
        if entry:
            advice = f"narrow it or, unless that is there and still being built, {advice_to_add(entry)}"
        raise NeedsOperator(f"the query or listing was stopped after {self._limits.max_seconds:g} s; {advice}")

    def _report(self, began: float, planner: Planner, order: Order | None) -> None:
        query, branch = self._query, planner.unserved_branch()
        if branch is None:
            return
        report = QueryReport(
            project_id=self._call.project.id,
            collection=query.collections.pattern,
            fields=fields_of(query, self._branches),
            milliseconds=(time.monotonic() - began) * 1000,
            index=index_for(query, branch, order),
        )
        for observer in self._runner.observers:
            observer(report)
