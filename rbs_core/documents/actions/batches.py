"""The action that makes several puts, deletes and events that commit together."""

import asyncio
from typing import Annotated, Any, TypedDict

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from rbs_core.documents.actions.deletes import DeleteDocument, delete_document
from rbs_core.documents.actions.writes import PutDocument, checked_put, put_document, socket_named
from rbs_core.documents.orphans import preventing_orphans
from rbs_core.documents.responses import DocumentMeta
from rbs_core.documents.write_plans import BatchLookups, plan_delete, plan_put
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.event_payloads import EventPlanner, EventToSend
from rbs_core.gateway.limits import RateLimits
from rbs_core.gateway.permissions import check_permission
from rbs_core.gateway.plans import Commit
from rbs_core.gateway.protocols import UserSockets
from rbs_core.model.action import parse_action
from rbs_core.model.errors import (
    AccessDenied,
    BadRequest,
    CallError,
    Conflict,
    InvalidDocument,
    NotFound,
    PermissionDenied,
    TooLarge,
)
from rbs_core.model.path import document_path
from rbs_core.project.call import Call
from rbs_core.storage.transaction import Transaction

# A few bytes of a batch can rewrite or look up large documents, and other writes wait meanwhile.
MAX_BATCH_BYTES = 32 << 20
MAX_BATCH_EVENT_BYTES = 48 << 20
MAX_BATCH_OPERATIONS = 10_000


class Write(Struct, forbid_unknown_fields=True):
    """A put, a delete or an event."""

    put: Annotated[PutDocument, Meta(description="The payload of a PUT_DOCUMENT.")] | UnsetType = UNSET
    delete: (
        Annotated[DeleteDocument, Meta(description="The payload of a DELETE_DOCUMENT, without recursive.")] | UnsetType
    ) = UNSET
    event: (
        Annotated[EventToSend, Meta(description="An event that is stored if and only if the batch commits.")]
        | UnsetType
    ) = UNSET


class WriteBatch(Payload):
    """The writes to make together."""

    writes: Annotated[list[Write], Meta(max_length=100, description="The writes, in the order to make them.")]


class BatchResult(TypedDict):
    """The results of a batch's writes."""

    data: Annotated[
        list[DocumentMeta | None], Meta(description="For each write in order, a put's response, and otherwise null.")
    ]


@action(
    "rbs.core.request.WRITE_BATCH",
    errors=[
        (BadRequest, "A write does not hold exactly one of put, delete and event, or a delete is recursive."),
        (BadRequest, "An event has a bad name, payload or time, as in SCHEDULE_EVENT."),
        (BadRequest, "The puts hold more than 10,000 fields in increment and update together."),
        (PermissionDenied, "The caller may not send PUT_DOCUMENT or DELETE_DOCUMENT, and a write needs it."),
        (PermissionDenied, "The caller may not send an event, or SCHEDULE_EVENT for one that has at or key."),
        (AccessDenied, "No access definition allows one of the writes."),
        (NotFound, "One of the puts sets ifExists, and there is no document."),
        (Conflict, "One of the writes conflicts, as it would by itself. The message says which."),
        (TooLarge, "One of the documents would be larger than 1 MiB."),
        (TooLarge, "The documents before and after each write, and those that the rules look up, pass 32 MiB."),
        (TooLarge, "The events take more than 48 MiB for all their receivers."),
        (InvalidDocument, "One of the documents would not fit its schema."),
    ],
)
async def write_batch(core: Core, call: Call, payload: WriteBatch) -> Commit[BatchResult]:
    """Makes up to 100 writes, in order, all or nothing.

    Permissions, rate limits and access rules apply to each write as if it had been sent as its own action.
    """
    writes = [_only_one_of(write, position) for position, write in enumerate(payload.writes)]
    operations = sum(len(write.increment) + len(write.update) for write in writes if isinstance(write, PutDocument))
    if operations > MAX_BATCH_OPERATIONS:
        raise BadRequest(f"a batch holds at most {MAX_BATCH_OPERATIONS} fields in increment and update together")
    calls = {at: _own_call(call, write) for at, write in enumerate(writes) if not isinstance(write, EventToSend)}
    for position, own_call in calls.items():
        with _NamingTheWrite(position):
            check_permission(own_call)
    await _apply_rate_limits(core, calls)
    events = await _plan_events(core, call, writes)
    commits: list[Commit[Any]] = []
    puts, deletes, tied, lookups = [], [], [], BatchLookups()
    for position, write in enumerate(writes):
        if isinstance(write, EventToSend):
            commits.append(events[position])
            continue
        own_call = calls[position]
        with _NamingTheWrite(position):
            if isinstance(write, PutDocument):
                path, put = checked_put(own_call, write)
                puts.append(path)
                if socket := socket_named(core, own_call, write):
                    tied.append((path, socket.connection_id))
                commits.append(plan_put(own_call, path, put, socket, lookups.parse))
            else:
                path = document_path(write.path)
                deletes.append(path)
                commits.append(plan_delete(own_call, path, write.update_token, lookups.parse))
    for connection_id in {connection_id for _, connection_id in tied}:
        await core.get(UserSockets).prepare_tie(call, connection_id)
    commit = _all_or_nothing(commits, lookups)
    return await preventing_orphans(core, call, commit, puts, deletes, [path for path, _ in tied])


async def _apply_rate_limits(core: Core, calls: dict[int, Call]) -> None:
    """Counts every write, and raises the first refusal."""
    limits, refusals = core.get(RateLimits), []

    async def count(position: int) -> None:
        try:
            with _NamingTheWrite(position):
                await limits.apply(calls[position])
        except CallError as refusal:
            refusals.append(refusal)

    # Counts that are made at once share a round trip to Redis. Without one, a task for each would be all their cost.
    if core.node.is_shared:
        await asyncio.gather(*map(count, calls))
    else:
        for position in calls:
            await count(position)
    if refusals:
        raise refusals[0]


async def _plan_events(
    core: Core, call: Call, writes: list[PutDocument | DeleteDocument | EventToSend]
) -> dict[int, Commit[None]]:
    """How to store each of the batch's events, by its position."""
    commits = {}
    for position, write in enumerate(writes):
        if isinstance(write, EventToSend):
            with _NamingTheWrite(position):
                commits[position] = await core.get(EventPlanner).plan(call, write)
    if sum(commit.size for commit in commits.values()) > MAX_BATCH_EVENT_BYTES:
        raise TooLarge("a batch's events are stored for each receiver, and may take 48 MiB in all")
    return commits


def _all_or_nothing(commits: list[Commit[Any]], lookups: BatchLookups) -> Commit[BatchResult]:
    def decide_one(transaction: Transaction, position: int) -> Any:
        with _NamingTheWrite(position):
            result = commits[position].decide(transaction)
            if transaction.changed_bytes + lookups.size > MAX_BATCH_BYTES:
                raise TooLarge(
                    "the batch's documents, before and after each write, their index entries, "
                    "and the documents that its rules look up, "
                    "add up to more than 32 MiB"
                )
            return result

    def decide(transaction: Transaction) -> BatchResult:
        # The first failure ends it: the later writes may be allowed only because of the one that failed.
        try:
            return {"data": [decide_one(transaction, position) for position in range(len(commits))]}
        finally:
            lookups.clear()

    return Commit({key for commit in commits for key in commit.keys}, decide, sum(commit.size for commit in commits))


def _own_call(call: Call, write: PutDocument | DeleteDocument) -> Call:
    own_action = put_document if isinstance(write, PutDocument) else delete_document
    return replace(call, action=parse_action(own_action.name))


def _only_one_of(write: Write, position: int) -> PutDocument | DeleteDocument | EventToSend:
    given = [each for each in (write.put, write.delete, write.event) if each is not UNSET]
    if len(given) != 1:
        raise BadRequest(f"writes[{position}] must hold either put or delete or event")
    if isinstance(given[0], DeleteDocument) and given[0].recursive:
        raise BadRequest(f"writes[{position}]: a delete in a batch cannot be recursive")
    return given[0]


class _NamingTheWrite(Struct):
    """A context manager that puts a write's position before the message of its error."""

    position: int

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, CallError):
            error.args = (f"writes[{self.position}]: {error}",)
