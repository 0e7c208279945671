"""The action that filters, searches and orders documents. The package `queries` does the finding."""

from functools import partial
from typing import Annotated, Any, cast

import msgspec
from msgspec import UNSET, Meta, UnsetType, field

from rbs_core.documents.actions.common import FOREIGN_PAGE_TOKEN, PageLimit
from rbs_core.documents.queries.fields import Document
from rbs_core.documents.queries.ordering import OrderBy
from rbs_core.documents.queries.runner import QueryRunner
from rbs_core.documents.responses import StoredDocument, document_of
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.gateway.paging import Page, PageBuilder, PaginationToken
from rbs_core.model.document import RESERVED_KEYS
from rbs_core.model.errors import AccessDenied, BadRequest, Unavailable, quoted
from rbs_core.project.call import Call
from rbs_core.storage.rows import Row, path_in

QueryPath = Annotated[
    str, Meta(description="A collection's path. With {x} for a document's name, as in /orgs/{org}/tickets, all such.")
]
Where = Annotated[
    dict[str, Any],
    Meta(description="Maps dotted fields to {OPERATOR: operand}, and OR or AND to a list of such maps. All must hold."),
]
SearchText = Annotated[str, Meta(description="Words that a document must hold. The last may be the start of a word.")]

_TOP_LEVEL = msgspec.json.Decoder(dict[str, msgspec.Raw])


class QueryDocuments(Payload):
    """The collection to query, the conditions and the order, and which page of the result."""

    path: QueryPath
    where: Where = {}
    order_by: Annotated[
        OrderBy | list[OrderBy] | UnsetType,
        Meta(description="The field to sort by, or up to four. By default oldest first, or for a search best first."),
    ] = UNSET
    search: SearchText | UnsetType = UNSET
    select: (
        Annotated[list[str], Meta(max_length=1000, description="The top-level keys that each data is to hold.")]
        | UnsetType
    ) = UNSET
    limit: PageLimit = 1000
    pagination_token: PaginationToken = field(default=None, name="_paginationToken")


@action(
    "rbs.core.request.QUERY_DOCUMENTS",
    errors=[
        (BadRequest, "where, orderBy or select has a field, an operator or an operand that is not valid."),
        (BadRequest, "The template's indexes allow no search here, or no query across these collections."),
        (AccessDenied, "No access definition could let the caller read a document in this collection."),
        (Unavailable, "The query was stopped after 10 s. The message gives the index to add."),
        FOREIGN_PAGE_TOKEN,
    ],
)
async def query_documents(core: Core, call: Call, payload: QueryDocuments) -> Page[StoredDocument]:
    """Answers a page of the documents that fit where and search, and that the caller may read."""
    search = None if payload.search is UNSET else payload.search
    runner = core.get(QueryRunner)
    query = runner.prepared.parse(call, payload.path, payload.where, payload.order_by or None, search)
    trim = None if payload.select is UNSET else partial(_select, _checked_keys(payload.select))
    limits = runner.limits.page
    builder: PageBuilder[None] = PageBuilder(
        core.get(PageTokens), query.identity, payload.pagination_token, payload.limit, limits
    )
    run = await runner.start(call, query)
    matches = builder.take_all(await run.first(builder.limit + 1, builder.after or "", limits.max_bytes, trim))

    def encode(document: Document) -> msgspec.Raw:
        document.response = msgspec.Raw(msgspec.json.encode(document_of(path_in(document.row.key), document.row)))
        if trim is None:
            runner.recent.keep(document)
        return document.response

    responses = [match.document.response or encode(match.document) for match in matches]
    return cast("Page[StoredDocument]", builder.page(responses))


def _checked_keys(keys: list[str]) -> frozenset[str]:
    if reserved := RESERVED_KEYS.intersection(keys):
        raise BadRequest(f"select: no data holds the reserved key {quoted(min(reserved))}; leave it out")
    return frozenset(keys)


def _select(keys: frozenset[str], row: Row) -> Row:
    selected = {key: value for key, value in _TOP_LEVEL.decode(row.data).items() if key in keys}
    return msgspec.structs.replace(row, data=msgspec.json.encode(selected))
