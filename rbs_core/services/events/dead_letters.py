"""The admin's actions on dead letters, which are the deliveries that ran out of attempts."""

from functools import partial
from typing import Annotated, Any, TypedDict

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field
from msgspec.structs import replace

from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.page_tokens import PageTokens
from rbs_core.gateway.paging import Page, PageBuilder, PaginationToken
from rbs_core.gateway.plans import Commit
from rbs_core.model.clock import iso_time
from rbs_core.model.errors import NotFound
from rbs_core.project.call import Call
from rbs_core.services.events.deliveries import DEAD_LETTERS, Delivery
from rbs_core.services.events.queues import EventQueues
from rbs_core.storage.transaction import Transaction

MAX_PAGE_ITEMS = 100

_NO_LETTER = "there is no dead letter with this deliveryId"


class ListDeadLetters(Payload):
    """The payload of LIST_DEAD_LETTERS."""

    service_id: Annotated[str, Meta(description="Lists only this service's dead letters.")] | UnsetType = UNSET
    pagination_token: PaginationToken = field(default=None, name="_paginationToken")


class DeadLetter(TypedDict):
    """An event that a service did not take within its attempts."""

    deliveryId: Annotated[str, Meta(description="The id by which it is retried or deleted.")]
    serviceId: Annotated[str, Meta(description="The service that it is for.")]
    action: Annotated[str, Meta(description="The event's name.")]
    payload: Annotated[Any, Meta(description="The event's payload. The values of an INSTALL's parameters are hidden.")]
    attempts: Annotated[int, Meta(description="How many times it has been sent.")]
    lastError: Annotated[str, Meta(description="The status, error code and message of the last attempt.")]
    failedAt: Annotated[
        str | None, Meta(description="When the last attempt failed, as an RFC 3339 time. It is null if 0.1.0 made it.")
    ]


@action("rbs.admin.request.LIST_DEAD_LETTERS")
async def list_dead_letters(core: Core, call: Call, payload: ListDeadLetters) -> Page[DeadLetter]:
    """Answers a page of dead letters, by service and then oldest first."""
    builder = await _keys_of_page(core, call, payload.service_id, payload.pagination_token)
    letters = await DEAD_LETTERS.read_many(core.store, builder.items)
    return builder.page([_describe(letter) for letter in letters.values()])


async def _keys_of_page(core: Core, call: Call, service_id: str | UnsetType, token: str | None) -> PageBuilder[str]:
    prefix = f"{service_id} " if service_id else ""
    listing = (call.action.name, call.project.id, prefix)
    builder = PageBuilder[str](core.get(PageTokens), listing, token, MAX_PAGE_ITEMS)
    for row in await core.store.scan(DEAD_LETTERS.group(call.project.id), builder.after or prefix, builder.limit + 1):
        if not (row.order.startswith(prefix) and builder.take(row.order, row.key, row.size)):
            break
    return builder


def _describe(letter: Delivery) -> DeadLetter:
    return {
        "deliveryId": letter.id,
        "serviceId": letter.service_id,
        "action": letter.action,
        "payload": Raw(letter.payload),
        "attempts": letter.attempts,
        "lastError": letter.last_error,
        "failedAt": iso_time(letter.failed_at) if letter.failed_at else None,
    }


class DeadLetterId(Payload):
    """Names one dead letter."""

    delivery_id: Annotated[str, Meta(description="The dead letter's deliveryId, as it is listed.")]


@action("rbs.admin.request.RETRY_DEAD_LETTER", errors=[(NotFound, "There is no dead letter with this deliveryId.")])
async def retry_dead_letter(core: Core, call: Call, payload: DeadLetterId) -> Commit[None]:
    """Queues a dead letter again, with a fresh allowance of attempts."""
    key = DEAD_LETTERS.key(call.project.id, payload.delivery_id)

    def decide(transaction: Transaction) -> None:
        if not _queue_again(core, [key], transaction):
            raise NotFound(_NO_LETTER)

    return Commit([key], decide)


class RetryAllDeadLetters(Payload):
    """Whose dead letters to retry."""

    service_id: Annotated[str, Meta(description="Retries only this service's dead letters.")] | UnsetType = UNSET


class Retried(Struct):
    """How many dead letters went back to their queues."""

    retried: Annotated[int, Meta(description="How many were queued again.")]


@action("rbs.admin.request.RETRY_ALL_DEAD_LETTERS", writes=True)
async def retry_all_dead_letters(core: Core, call: Call, payload: RetryAllDeadLetters) -> Retried:
    """Queues every dead letter again, each with a fresh allowance of attempts.

    It goes through them once, in the order of their listing, so one that fails again meanwhile is not retried twice.
    """
    retried, token = 0, None
    while True:
        builder = await _keys_of_page(core, call, payload.service_id, token)
        retried += await core.store.commit(builder.items, partial(_queue_again, core, builder.items))
        token = builder.page(builder.items)["_paginationToken"]
        if token is None:
            return Retried(retried)


def _queue_again(core: Core, keys: list[str], transaction: Transaction) -> int:
    """Gives how many of the keys had a dead letter."""
    letters = {key: letter for key in keys if (letter := DEAD_LETTERS.get(transaction, key))}
    for key, letter in letters.items():
        DEAD_LETTERS.delete(transaction, key)
        delivery = replace(letter, uncounted_attempts=letter.attempts, retry_limit=None)
        core.get(EventQueues).schedule(transaction, delivery, transaction.now)
    return len(letters)


class DeleteDeadLetter(DeadLetterId):
    """The dead letter to delete."""

    if_exists: Annotated[bool, Meta(description="Makes it a 404 if there is no such dead letter.")] = False


@action(
    "rbs.admin.request.DELETE_DEAD_LETTER",
    errors=[(NotFound, "ifExists is true, and there is no dead letter with this deliveryId.")],
)
async def delete_dead_letter(core: Core, call: Call, payload: DeleteDeadLetter) -> Commit[None]:
    """Drops a dead letter for good."""
    key = DEAD_LETTERS.key(call.project.id, payload.delivery_id)

    def decide(transaction: Transaction) -> None:
        if payload.if_exists and DEAD_LETTERS.get(transaction, key) is None:
            raise NotFound(_NO_LETTER)
        DEAD_LETTERS.delete(transaction, key)

    return Commit([key], decide)
