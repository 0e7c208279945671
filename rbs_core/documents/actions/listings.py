"""The actions that list a collection's documents, and a document's collections."""

import time
from collections.abc import AsyncIterator
from typing import Annotated

from msgspec import Meta, field

from rbs_core.documents.actions.common import FOREIGN_PAGE_TOKEN, CollectionPath, PageLimit
from rbs_core.documents.guard import Guard
from rbs_core.documents.queries.limits import QueryLimits
from rbs_core.documents.queries.ordering import OrderBy, reverse
from rbs_core.documents.queries.query import parse_query
from rbs_core.documents.queries.runner import QueryRun, QueryRunner
from rbs_core.documents.scans import scan_group, scan_parent_names
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.gateway.paging import Page, PageBuilder, PaginationToken
from rbs_core.model.errors import AccessDenied, BadRequest, NeedsOperator, Unavailable
from rbs_core.model.path import MAX_PATH_BYTES, Path, collection_path, parse_path
from rbs_core.project.call import Call
from rbs_core.rules.decisions import UNDECIDED
from rbs_core.storage.rows import RowMetadata, document_key, is_live, range_beneath

_KEYS_IN_A_READ = 32
# Of a collection's oldest documents, so many are tried to learn whether the caller may know of it.
_DOCUMENTS_TO_TRY = 1000


class ListDocuments(Payload):
    """The collection to list, and which page of it."""

    path: CollectionPath
    limit: PageLimit = 1000
    pagination_token: PaginationToken = field(default=None, name="_paginationToken")
    start_from_newest: Annotated[bool, Meta(description="Lists the newest document first.")] = False


@action(
    "rbs.core.request.LIST_DOCUMENTS",
    errors=[
        (AccessDenied, "No access definition could let the caller read a document in this collection."),
        (Unavailable, "The listing was stopped after 10 s. The message gives the index to add."),
        FOREIGN_PAGE_TOKEN,
    ],
)
async def list_documents(core: Core, call: Call, payload: ListDocuments) -> Page[str]:
    """Answers a page of the paths in a collection that the caller may read, in order of creation."""
    collection, descending = collection_path(payload.path), payload.start_from_newest
    group = document_key(call.project.id, collection)
    builder: PageBuilder[str] = PageBuilder(
        core.get(PageTokens),
        (call.action.name, group, descending),
        payload.pagination_token,
        payload.limit,
        core.limits(QueryLimits).page,
    )
    query = parse_query(call, collection.text, order_by=OrderBy("createdAt", descending))
    run = await core.get(QueryRunner).start(call, query)
    if run.reads_everything:
        listed = _all_documents(core, group, builder, descending)
    else:
        listed = _readable_documents(core, run, builder, descending)
    async for row in listed:
        if not builder.take(row.order, row.key.removeprefix(call.project.id), row.size):
            break
    return builder.page(builder.items)


async def _all_documents(
    core: Core, group: str, builder: PageBuilder[str], descending: bool
) -> AsyncIterator[RowMetadata]:
    """Where no rule has to see them, no document is loaded."""
    async for rows in scan_group(core.store, group, builder.after, builder.limit + 1, descending=descending):
        for row in _living(core, rows):
            yield row


async def _readable_documents(
    core: Core, run: QueryRun, builder: PageBuilder[str], descending: bool
) -> AsyncIterator[RowMetadata]:
    after = builder.after or ""
    max_bytes = core.limits(QueryLimits).page.max_bytes
    for match in await run.first(builder.limit + 1, reverse(after) if descending else after, max_bytes):
        row = match.document.row
        yield RowMetadata(row.key, row.order, row.version, row.deadline, len(row.data))


class ListCollections(Payload):
    """The document whose collections to list, and which page of them."""

    path: Annotated[str, Meta(description="A document's path, such as /users/ada, or / for the top level.")]
    pagination_token: PaginationToken = field(default=None, name="_paginationToken")


@action(
    "rbs.core.request.LIST_COLLECTIONS",
    errors=[
        (BadRequest, "path names a collection."),
        (Unavailable, "The listing was stopped after 10 s."),
        FOREIGN_PAGE_TOKEN,
    ],
)
async def list_collections(core: Core, call: Call, payload: ListCollections) -> Page[str]:
    """Answers a page of the collections under a document, or under /, that hold any document at any depth."""
    parent = parse_path(payload.path)
    if parent.is_collection:
        raise BadRequest("path must name a document, or be /")
    key = document_key(call.project.id, parent)
    builder: PageBuilder[str] = PageBuilder(core.get(PageTokens), (call.action.name, key), payload.pagination_token)
    guard = Guard(core.store, call, "read")
    max_seconds, began = core.limits(QueryLimits).max_seconds, time.monotonic()
    after = range_beneath(f"{key}/{builder.after}")[1] if builder.after else None
    async for name, _ in scan_parent_names(core.store, key, after, _KEYS_IN_A_READ):
        if time.monotonic() - began > max_seconds:
            raise NeedsOperator(f"the listing was stopped after {max_seconds:g} s, as too many collections are hidden")
        if name is None or not await _is_shown(core, call, guard, parent.child(name)):
            continue
        if not builder.take(name, parent.child(name).text):
            break
    return builder.page(sorted(builder.items), token_padded_to=MAX_PATH_BYTES)


async def _is_shown(core: Core, call: Call, guard: Guard, collection: Path) -> bool:
    """Whether the caller may know of a collection. Where that depends on its documents, one must be readable."""
    decision = await guard.evaluate_collection(collection)
    if decision is not UNDECIDED:
        return decision
    if not guard.only_old_could_allow(collection):
        return True
    left = _DOCUMENTS_TO_TRY
    async for rows in scan_group(core.store, document_key(call.project.id, collection), None, _KEYS_IN_A_READ):
        living = _living(core, rows)[:left]
        if await guard.allowed_among(living):
            return True
        left -= len(living)
        if not left:
            break
    return False


def _living(core: Core, rows: list[RowMetadata]) -> list[RowMetadata]:
    now = core.now()
    return [row for row in rows if is_live(row, now)]
