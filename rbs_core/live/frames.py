"""The frames of the /live socket."""

import json
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from rbs_core.documents.queries.ordering import OrderBy
from rbs_core.documents.responses import document_of
from rbs_core.model import integers
from rbs_core.model.errors import BadRequest, CallError
from rbs_core.storage.rows import Row, path_in

MAX_WINDOW = 1000
PUSHED_OUT_FIELD = b'"pushedOut":true,'

WatchId = Annotated[str, Meta(max_length=256)] | Annotated[int, Meta(ge=-(2**53), le=2**53)]


class WatchFrame(Struct, tag="watch", rename="camel", forbid_unknown_fields=True):
    """From a client: starts a watch on a document, or on the result of a query."""

    id: WatchId
    path: str
    where: dict[str, Any] = {}
    order_by: OrderBy | list[OrderBy] = []
    limit: Annotated[int, Meta(ge=1, le=MAX_WINDOW)] | UnsetType = UNSET


class UnwatchFrame(Struct, tag="unwatch", forbid_unknown_fields=True):
    """From a client: ends a watch."""

    id: WatchId


class ExtendFrame(Struct, tag="extend", forbid_unknown_fields=True):
    """From a client: raises the limit of a window, which then gains the documents that follow its last."""

    id: WatchId
    limit: Annotated[int, Meta(ge=1, le=2**53)]


class SyncFrame(Struct, tag="sync", forbid_unknown_fields=True):
    """From a client: asks to be told once its watches have been sent every write that is acknowledged by now."""

    id: WatchId


ClientFrame = WatchFrame | ExtendFrame | UnwatchFrame | SyncFrame


def parse_frame(value: Any) -> ClientFrame:
    """Validates a client's frame."""
    try:
        frame: ClientFrame = integers.convert(value, ClientFrame)
    except msgspec.ValidationError as problem:
        raise BadRequest(f"bad frame; its type is watch, extend, unwatch or sync: {str(problem)[:500]}") from None
    return frame


def id_in(frame: bytes) -> str | int | None:
    """The watch id in a frame that may be malformed otherwise, for the error that answers it."""
    try:
        # This parser takes what core's refuses, such as a lone surrogate. The id must still be fit to be sent.
        watch_id: str | int = integers.convert(json.loads(frame)["id"], WatchId)
        str(watch_id).encode()
    except (ValueError, msgspec.ValidationError, TypeError, KeyError, RecursionError):
        return None
    return watch_id


def ready(connection_id: str) -> bytes:
    """The first frame of a socket."""
    return msgspec.json.encode({"type": "ready", "connectionId": connection_id})


def message(body: bytes) -> bytes:
    """A message that a service has pushed to the user."""
    return msgspec.json.encode({"type": "message", "message": Raw(body)})


def event(action: str, payload: bytes) -> bytes:
    """An event that the user receives."""
    return msgspec.json.encode({"type": "event", "action": action, "payload": Raw(payload)})


def error(watch_id: str | int | None, cause: CallError) -> bytes:
    """Refuses a client's frame, or ends a watch."""
    frame = {"type": "error", "id": watch_id, "errorCode": cause.code, "message": str(cause)}
    return msgspec.json.encode({**frame, "retryable": False} if cause.is_lasting else frame)


def snapshot(watch_id: str | int, rows: list[Row], is_complete: bool) -> bytes:
    """One part of the documents that a watch starts with."""
    documents = [document_of(path_in(row.key), row) for row in rows]
    return msgspec.json.encode({"type": "snapshot", "id": watch_id, "documents": documents, "complete": is_complete})


def end_of_ordered_snapshot(watch_id: str | int, token: str | None) -> bytes:
    """The last part of a snapshot, with the token by which a query goes on, or None if the result ends here."""
    return msgspec.json.encode(
        {"type": "snapshot", "id": watch_id, "documents": [], "complete": True, "_paginationToken": token}
    )


def synced(sync_id: str | int) -> bytes:
    """Answers a sync."""
    return msgspec.json.encode({"type": "synced", "id": sync_id})


# A change's frame is a prefix that each watch makes once, perhaps a field of its own, and a suffix that all share.


def change_prefix(watch_id: str | int) -> bytes:
    """The start of each change frame of one watch."""
    return b'{"type":"change","id":%s,' % msgspec.json.encode(watch_id)


@lru_cache(maxsize=1000)
def index_field(index: int) -> bytes:
    """Where a SET puts its document in an ordered watch."""
    return b'"index":%d,' % index


def set_suffix(row: Row) -> bytes:
    """The rest of the frame for a document that is new to a watch, or has changed."""
    path = path_in(row.key)
    return msgspec.json.encode({"change": "SET", "path": path.text, "document": document_of(path, row)})[1:]


@lru_cache(maxsize=256)
def removed_suffix(key: str) -> bytes:
    """The rest of the frame for a document that has left a watch."""
    return msgspec.json.encode({"change": "REMOVED", "path": path_in(key).text})[1:]
