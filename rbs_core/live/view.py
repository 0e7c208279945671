"""What one watch may show: its query, and the access definitions with the documents that they look up."""

import math
import time
from collections.abc import AsyncIterator, Iterable
from functools import partial

from msgspec import UNSET

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.guard import data_of, denied
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.filters import Filter, predicate_of
from rbs_core.documents.queries.progress import Match
from rbs_core.documents.queries.query import Query, parse_query
from rbs_core.documents.queries.runner import QueryRun, QueryRunner
from rbs_core.live.feed import key_across
from rbs_core.live.frames import WatchFrame
from rbs_core.live.shared_reads import SharedReads
from rbs_core.live.updates import Update
from rbs_core.model.errors import BadRequest
from rbs_core.model.path import Path, parse_path, split_names
from rbs_core.model.path_patterns import Names
from rbs_core.project.call import Call
from rbs_core.rules.context import UNKNOWN, Data, RuleContext, Validity
from rbs_core.rules.decisions import Decision
from rbs_core.storage.rows import Row, document_key, is_live, path_in

# Each may be as large as a document can be.
_DOCUMENTS_IN_A_LOAD = 20


class View:
    """Reads the documents of one watch, and says of each whether the caller is to see it.

    After each read it reads the lookups too, so that `shows` goes by none that is older than a document.
    """

    def __init__(self, runner: QueryRunner, call: Call, frame: WatchFrame) -> None:
        self.project_id = call.project.id
        self.is_ordered = bool(frame.order_by)
        self.limit = None if frame.limit is UNSET else frame.limit
        self._runner = runner
        self._store = runner.store
        self._call = call
        # None for a watch on one document.
        self._query = _query_of(call, frame)
        # Once a query has started, it also holds what the rules require, which spares most documents their evaluation.
        self._may_show = (self._query.where if self._query else Filter(frame.where)).matches
        self._path = Path.trusted(self._query.collections.text) if self._query else parse_path(frame.path)
        self._names = (*self._query.collections.names, None) if self._query else self._path.names
        self._is_across = bool(self._query and self._query.collections.is_across)
        # What the feed knows its documents by.
        self.key = (
            key_across(self.project_id, self._path.names)
            if self._is_across
            else document_key(self.project_id, self._path)
        )
        self._found: dict[str, Data] | None = None
        self._versions: dict[str, str | None] = {}
        # As they were when it last began to read all its documents.
        self._first_versions: dict[str, str | None] = {}
        self._deadlines: dict[str, int] = {}
        # When it last got documents from the store, by the monotonic clock.
        self._read_at = 0.0
        # For any document that the watch covers.
        self.decision: Decision = None
        # Of every decision since the documents were last read.
        self.validity = Validity(self._call.now)
        self._evaluate()
        self._needs_no_lookups = self.decision and self.validity.until == math.inf
        lookups = (
            set() if self._needs_no_lookups else call.project.access.lookups("read", RuleContext(call, self._names))
        )
        if UNKNOWN in lookups:
            raise BadRequest(
                "this path cannot be watched, as its rules look up a document by a name that it leaves open"
            )
        self.lookup_keys = [call.project.id + text for text in lookups]

    async def documents(self) -> AsyncIterator[list[Document]]:
        """All its documents in chunks, to which `shows` has yet to be applied."""
        if self._query:
            run = await self.start(is_afresh=True)
            async for matches in run.in_order():
                await self._look_up()
                yield [match.document for match in matches]
            return
        self.validity = Validity(self._call.now)
        row = await self._store.get(self.key)
        await self._look_up()
        self._first_versions = dict(self._versions)
        # As a read of it would be refused.
        if not self._allows(self._names, data_of(row, self._store.now())):
            raise denied("read", self._path)
        yield [Document(row)] if row else []

    async def start(self, *, is_afresh: bool) -> QueryRun:
        """Prepares to read its query. `is_afresh` says that every document is about to be judged again."""
        assert self._query
        if is_afresh:
            self.validity = Validity(self._call.now)
        await self._look_up()
        if is_afresh:
            self._first_versions = dict(self._versions)
        run = await self._runner.start(self._call, self._query, self.validity)
        if is_afresh:
            self._may_show = predicate_of(run.required)
        return run

    async def first(
        self, run: QueryRun, count: int, after: str, max_bytes: int, shared: SharedReads | None = None
    ) -> list[Match]:
        """The first results past a position. With `shared`, they may be those that an equal view has just read."""
        assert self._query
        read = partial(run.first, count, after, max_bytes)
        if shared and run.reads_everything:
            matches = await shared.get((repr(self._query.identity), count, after), self._read_at, read)
        else:
            matches = await read()
        self._read_at = time.monotonic()
        await self._look_up()
        return matches

    async def load(self, keys: list[str]) -> AsyncIterator[tuple[str, Document | None]]:
        """The present version of each of some documents."""
        for start in range(0, len(keys), _DOCUMENTS_IN_A_LOAD):
            some = keys[start : start + _DOCUMENTS_IN_A_LOAD]
            rows = await self._store.get_many(some)
            self._read_at = time.monotonic()
            await self._look_up()
            for key in some:
                yield key, Document(rows[key]) if key in rows else None

    def position(self, document: Document) -> str:
        """Where a document stands in its query's order."""
        assert self._query
        return self._query.position(document)

    def token(self, position: str) -> str:
        """The _paginationToken with which its query goes on past a position."""
        assert self._query
        return self._runner.token(self._query, position)

    def covers(self, update: Update) -> bool:
        """Whether an update is of the watched document, or of one in a watched collection."""
        if self._query and self._is_across:
            return self._query.collections.holds(update.key)
        return update.collection_key == self.key or update.key == self.key

    def shows(self, document: Document) -> bool:
        """Whether a document is live, fits the filter, and may be read by the caller."""
        has_expired = document.row.deadline is not None and not is_live(document.row, self._store.now())
        if has_expired or not self._may_show(document):
            return False
        return self._allows_all() or self._allows(path_in(document.row.key).names, document.data)

    async def shown_among(self, documents: Iterable[Document]) -> list[Document]:
        """Those that it `shows`. It lets other calls in, as a rule may go through a long list for each."""
        shown, time_slice = [], TimeSlice()
        for document in documents:
            if self.shows(document):
                shown.append(document)
            await time_slice.yield_if_over()
        return shown

    def update_lookup(self, key: str, row: Row | None) -> bool:
        """Takes a looked-up document's new version, and says whether that may change what is shown.

        Raises AccessDenied if the caller may then read nothing.
        """
        before = self.decision
        if not self._note(key, row):
            return False
        self._evaluate()
        return not (before and self.decision)

    def has_read_past(self, update: Update) -> bool:
        """Whether all that it has read was judged by this version of a looked-up document, or by later ones."""
        return update.version <= (self._first_versions.get(update.key) or "")

    def has_yet_to_see(self, update: Update) -> bool:
        """Whether this version of a looked-up document is sure to be later than the one that it goes by."""
        known = self._versions.get(update.key)
        return known is not None and update.version > known

    def expire_lookups(self) -> bool:
        """As `update_lookup`, for those whose deadline has come, which the change log tells later."""
        if not self._deadlines:
            return False
        now = self._store.now()
        expired = [key for key, deadline in self._deadlines.items() if deadline <= now]
        have_changed = [self.update_lookup(key, None) for key in expired]
        return any(have_changed)

    async def _look_up(self) -> None:
        if self._needs_no_lookups:
            return
        rows = await self._store.get_few(self.lookup_keys) if self.lookup_keys else []
        self._found = self._found or {}
        for key, row in zip(self.lookup_keys, rows, strict=True):
            self._note(key, row)
        self._evaluate()

    def _note(self, key: str, row: Row | None) -> bool:
        """Says whether it is another version than the one known."""
        assert self._found is not None
        row = row if row and is_live(row, self._store.now()) else None
        version = row.version if row else None
        if self._versions.get(key, "") == version:
            return False
        self._versions[key] = version
        self._found[key[len(self._call.project.id) :]] = Data(row.data if row else None)
        self._deadlines.pop(key, None)
        if row and row.deadline:
            self._deadlines[key] = row.deadline
        return True

    def _evaluate(self) -> None:
        self.decision = self._decision_on(self._names, None)
        if self.decision is False:
            raise denied("read", self._path)

    def _allows_all(self) -> bool:
        return self.decision is True and not self.validity.has_lapsed()

    def _allows(self, names: Names, data: Data) -> bool:
        return self._decision_on(names, data) is True

    def _decision_on(self, names: Names, data: Data | None) -> Decision:
        context = RuleContext(self._call, names, data, found=self._found, validity=self.validity)
        return self._call.project.access.evaluate("read", context)


def _query_of(call: Call, frame: WatchFrame) -> Query | None:
    """None if the path names one document. Raises BadRequest."""
    if frame.limit is not UNSET and not frame.order_by:
        raise BadRequest("limit needs orderBy, such as {field: createdAt, descending: true}")
    if len(split_names(frame.path)) % 2:
        return parse_query(call, frame.path, frame.where, frame.order_by)
    if not parse_path(frame.path).names:
        raise BadRequest("path must name a document or a collection")
    if frame.order_by:
        raise BadRequest("orderBy needs a collection's path")
    return None
