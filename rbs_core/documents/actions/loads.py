"""The action behind `rbs-core load`: many puts into one collection, of which a bad one does not stop the others."""

from typing import Annotated, Any, Literal, TypedDict

import msgspec
from msgspec import Meta, Struct

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.documents.writes import Put, author_of, keys_to_write, live_row
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.model.action import ADMIN
from rbs_core.model.document import Patch
from rbs_core.model.errors import BadRequest, CallError
from rbs_core.model.path import Path, collection_path, document_path, is_name
from rbs_core.project.call import Call
from rbs_core.project.json_schema.large_values import LARGE_BYTES
from rbs_core.rules.context import Data
from rbs_core.storage.rows import document_key
from rbs_core.storage.transaction import Transaction

MAX_DOCUMENTS = 200
# Other writes wait while a call commits, so it stops once it has read and written this much.
_BYTES_IN_A_CALL = 1 << 20

IfDifferent = Literal["refuse", "merge", "replace"]


class LoadDocuments(Payload):
    """The documents to put into a collection."""

    path: Annotated[str, Meta(description="The collection's path.")]
    documents: Annotated[
        list[dict[str, Any]],
        Meta(max_length=MAX_DOCUMENTS, description="Each document's data, with its name as _documentKey."),
    ]
    if_different: Annotated[IfDifferent, Meta(description="What to do where a document exists with other data.")] = (
        "refuse"
    )


class LoadOutcome(TypedDict):
    """What became of one document."""

    outcome: Annotated[
        Literal["created", "changed", "unchanged", "different", "refused"],
        Meta(description="different is for a document that exists with other data, and was left as it is."),
    ]
    error: Annotated[str | None, Meta(description="Why it was refused, or null.")]


class LoadOutcomes(TypedDict):
    """What became of the documents."""

    data: Annotated[
        list[LoadOutcome],
        Meta(description="One for each document, in order. If they are large it ends early: send the rest again."),
    ]


class _Load(Struct):
    path: Path
    put: Put


@action(f"{ADMIN}.request.LOAD_DOCUMENTS", ignores_retry_headers=True)
async def load_documents(core: Core, call: Call, payload: LoadDocuments) -> Commit[LoadOutcomes]:
    """Puts up to 200 documents into a collection, under its schemas. A bad one does not stop the others.

    A document that already has its data is not written, so the call is safe to repeat.
    """
    collection = collection_path(payload.path)
    loads: list[_Load | LoadOutcome] = []
    time_slice = TimeSlice()
    for fields in payload.documents:
        try:
            loads.append(_checked(call, collection, fields, replaces=payload.if_different != "merge"))
        except CallError as error:
            loads.append(_refused(error))
        await time_slice.yield_if_over()

    def decide(transaction: Transaction) -> LoadOutcomes:
        outcomes: list[LoadOutcome] = []
        read_bytes = 0
        for load in loads:
            if read_bytes + transaction.changed_bytes > _BYTES_IN_A_CALL and outcomes:
                break
            if isinstance(load, _Load):
                old = live_row(transaction, load.put.key)
                read_bytes += load.put.patch.size + (len(old.data) if old else 0)
                if read_bytes > LARGE_BYTES and call.project.document_schemas.covers(load.path):
                    transaction.leave_event_loop()
                outcomes.append(_put(transaction, call, load, old.data if old else None, payload.if_different))
            else:
                outcomes.append(load)
        return {"data": outcomes}

    puts = [load.put for load in loads if isinstance(load, _Load)]
    return Commit(keys_to_write([put.key for put in puts]), decide, sum(put.patch.size for put in puts))


def _checked(call: Call, collection: Path, fields: dict[str, Any], replaces: bool) -> _Load:
    data = dict(fields)
    name = data.pop("_documentKey", None)
    if not isinstance(name, str) or not is_name(name):
        raise BadRequest("its key must be text with no slash, brace or control character, other than . and ..")
    path = document_path(f"{collection.text}/{name}")
    return _Load(path, Put(document_key(call.project.id, path), Patch(data, replaces=replaces), author_of(call)))


def _put(
    transaction: Transaction, call: Call, load: _Load, stored: bytes | None, if_different: IfDifferent
) -> LoadOutcome:
    data, problem = load.put.patch.applied_to(stored)
    if problem:
        return _refused(problem)
    if stored is not None and (data == stored or _comparable(data) == _comparable(stored)):
        return {"outcome": "unchanged", "error": None}
    try:
        call.project.document_schemas.check(load.path, Data(data))
    except CallError as error:
        return _refused(error)
    if stored is not None and if_different == "refuse":
        return {"outcome": "different", "error": None}
    load.put.apply(transaction)
    return {"outcome": "created" if stored is None else "changed", "error": None}


def _whole_if_it_can_be(spelling: str) -> float | int:
    number = float(spelling)
    return int(number) if number.is_integer() else number


# A spreadsheet saves 2.0 as 2.
_DECODER = msgspec.json.Decoder(float_hook=_whole_if_it_can_be)


def _comparable(data: bytes) -> bytes:
    """As text, since Python takes true for 1."""
    return msgspec.json.encode(_DECODER.decode(data), order="sorted")


def _refused(error: CallError) -> LoadOutcome:
    return {"outcome": "refused", "error": str(error)}
