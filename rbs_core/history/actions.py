"""The admin's actions on the history."""

from contextlib import aclosing
from typing import Annotated

from msgspec import Meta, field

from rbs_core.coordination.history_bounds import holding_history
from rbs_core.documents.actions.common import FOREIGN_PAGE_TOKEN, DocumentPath
from rbs_core.documents.changes import DocumentChange, describe_change
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.gateway.paging import Page, PageBuilder, PaginationToken
from rbs_core.gateway.plans import Commit
from rbs_core.history.earlier_rows import earlier_rows
from rbs_core.history.listing import changes_of, place_of, shown_size
from rbs_core.history.rewinding import Rewinder, Rewound
from rbs_core.model import clock
from rbs_core.model.errors import BadRequest, quoted
from rbs_core.model.path import document_path, parse_path
from rbs_core.project.call import Call
from rbs_core.storage.rows import document_key
from rbs_core.storage.versions import Logged, in_full

MAX_PAGE_ITEMS = 100
# The caller's clock may be so far ahead of this one.
_LEEWAY = 5 * clock.SECOND


class GetDocumentHistory(Payload):
    """The document whose changes are listed. It may have been deleted."""

    path: DocumentPath
    pagination_token: PaginationToken = field(default=None, name="_paginationToken")


@action("rbs.admin.request.DOCUMENT_HISTORY", errors=[FOREIGN_PAGE_TOKEN])
async def get_document_history(core: Core, call: Call, payload: GetDocumentHistory) -> Page[DocumentChange]:
    """Answers a page of the changes that the history holds of one document, newest first."""
    key = document_key(call.project.id, document_path(payload.path))
    builder = PageBuilder[Logged](
        core.get(PageTokens), (call.action.name, key), payload.pagination_token, MAX_PAGE_ITEMS
    )
    async with aclosing(changes_of(core.store, key, builder.after)) as entries:
        async for entry in entries:
            if not builder.take(place_of(entry), entry, shown_size(entry.change)):
                break
    changes = await in_full(core.store, builder.items[::-1])
    return builder.page([describe_change(change) for change in reversed(changes) if change])


class Rewind(Payload):
    """The documents to rewind, and the time to which they go back."""

    path: Annotated[str, Meta(description="A document, a collection or /. All that is beneath it is rewound too.")]
    to: Annotated[
        str, Meta(description="An RFC 3339 time, such as 2026-05-01T09:30:00Z. Changes made at that very time stay.")
    ]
    dry_run: Annotated[bool, Meta(description="Only counts, and changes nothing.")] = False


@action(
    "rbs.admin.request.REWIND",
    goes_in_steps=lambda payload: True,
    errors=[(BadRequest, "The time is in the future, or before the earliest that the history covers, which it gives.")],
)
async def rewind(core: Core, call: Call, payload: Rewind) -> Commit[Rewound]:
    """Gives each document at and beneath a path back what it had at a time, and deletes those that did not exist.

    It skips what went with an account, a socket or a deadline, and what has lost its file.
    """
    root, moment = document_key(call.project.id, parse_path(payload.path)), _past_time(payload.to, core.now())
    rewinder = Rewinder(core, call, moment, is_dry_run=payload.dry_run)
    async with holding_history(core.store, core.node, moment) as bounds:
        async for step in earlier_rows(core.store, root, moment, bounds.position):
            await rewinder.rewind(step)
    return Commit([], lambda transaction: rewinder.counts)


def _past_time(text: str, now: int) -> int:
    try:
        moment, _ = clock.parse_time(text)
    except ValueError:
        raise BadRequest(f"to: {quoted(text)} is not an RFC 3339 time, such as {clock.iso_time(now)}") from None
    if moment > now + _LEEWAY:
        raise BadRequest(f"to is in the future; the server's time is {clock.iso_time(now)}")
    return moment
