"""The action that puts one document."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from rbs_core.documents.actions.common import DocumentPath, UpdateToken
from rbs_core.documents.orphans import preventing_orphans
from rbs_core.documents.responses import DocumentMeta
from rbs_core.documents.ties import WhileConnected
from rbs_core.documents.write_plans import plan_put
from rbs_core.documents.writes import Put, author_of
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.gateway.protocols import UserSockets
from rbs_core.model.document import Patch
from rbs_core.model.errors import (
    AccessDenied,
    BadRequest,
    Conflict,
    InvalidDocument,
    NotFound,
    TooLarge,
)
from rbs_core.model.path import Path, document_path
from rbs_core.project.call import Call
from rbs_core.storage.rows import document_key

MAX_TTL_SECONDS = 100 * 366 * 24 * 3600


class PutDocument(Payload):
    """The document to put, and how to change it."""

    path: DocumentPath
    data: (
        Annotated[dict[str, Any], Meta(description="The top-level fields to set. A null removes its field.")]
        | UnsetType
    ) = UNSET
    increment: Annotated[
        dict[str, int | float], Meta(description="Amounts to add to top-level numbers. An absent field counts as 0.")
    ] = {}
    update: Annotated[
        dict[str, dict[str, Any]],
        Meta(
            description="For each dotted field, one of {SET: value}, {UNSET: true}, {INCREMENT: number}, "
            "{UNION: items} and {REMOVE: items}."
        ),
    ] = {}
    replace: Annotated[bool, Meta(description="The put starts from empty data, instead of merging.")] = False
    if_exists: Annotated[bool, Meta(description="The call fails unless the document exists.")] = False
    if_not_exist: Annotated[bool, Meta(description="The call fails if the document exists.")] = False
    update_token: UpdateToken | UnsetType = UNSET
    ttl_in_seconds: (
        Annotated[
            int,
            Meta(
                ge=1,
                le=MAX_TTL_SECONDS,
                description="The document expires after so many seconds. Without it, an earlier expiry stays.",
            ),
        ]
        | UnsetType
    ) = UNSET
    while_connected: (
        Annotated[
            str,
            Meta(
                max_length=256,
                description="The connectionId of a socket of the caller's. The document is deleted when that closes.",
            ),
        ]
        | UnsetType
    ) = UNSET


@action(
    "rbs.core.request.PUT_DOCUMENT",
    errors=[
        (BadRequest, "data holds a reserved key, or a number in it or an increment's sum cannot be stored."),
        (BadRequest, "The fields of update overlap, start with a reserved key, or would nest the document too deeply."),
        (BadRequest, "increment and update hold more than 1,000 fields together."),
        (AccessDenied, "No access definition lets the caller make this write, or set ttlInSeconds or whileConnected."),
        (NotFound, "ifExists is set and there is no document."),
        (Conflict, "ifNotExist is set and the document exists."),
        (Conflict, "updateToken is not the document's current one."),
        (Conflict, "increment names a field that holds something other than a number."),
        (Conflict, "update meets a stored value that does not suit its operation, or a non-object on the way."),
        (Conflict, "whileConnected names no open socket of the caller's."),
        (Conflict, "A user creates a document that the access rules look up, and an expired one left others there."),
        (TooLarge, "The document would be larger than 1 MiB."),
        (InvalidDocument, "The document would not fit its schema."),
    ],
)
async def put_document(core: Core, call: Call, payload: PutDocument) -> Commit[DocumentMeta]:
    """Merges data into a document at the top level, where null removes a field. A name {auto} becomes a new id.

    increment then adds to top-level numbers, as decimals, and last update changes dotted fields.
    """
    path, put = checked_put(call, payload)
    socket = socket_named(core, call, payload)
    commit = plan_put(call, path, put, socket)
    if socket:
        await socket.sockets.prepare_tie(call, socket.connection_id)
    return await preventing_orphans(core, call, commit, puts=[path], tied=[path] if socket else ())


def socket_named(core: Core, call: Call, payload: PutDocument) -> WhileConnected | None:
    """The socket to which the put ties its document, if any."""
    if payload.while_connected is UNSET:
        return None
    return WhileConnected(core.get(UserSockets), call, payload.while_connected)


def checked_put(call: Call, payload: PutDocument) -> tuple[Path, Put]:
    """The path with any {auto} filled in, and the put."""
    if payload.data is UNSET and payload == PutDocument(payload.path):
        raise BadRequest("bad payload: the put changes nothing; give `data`, `increment` or `update`")
    if payload.if_exists and payload.if_not_exist:
        raise BadRequest("ifExists and ifNotExist cannot both be set")
    path = document_path(payload.path, fill_auto=True)
    return path, Put(
        document_key(call.project.id, path),
        Patch(payload.data or {}, payload.increment, payload.update, payload.replace),
        author_of(call),
        payload.if_not_exist,
        payload.update_token,
        payload.ttl_in_seconds,
        payload.if_exists,
    )
