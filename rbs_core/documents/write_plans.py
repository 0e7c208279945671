"""Plans a caller's put or delete, under the access definitions and the document schemas.

Rules that need only the path and the caller are evaluated at once. Those that read data are evaluated in the
transaction, against the very version that the write replaces.
"""

from collections.abc import Callable
from functools import lru_cache, partial

from msgspec import UNSET, UnsetType

from rbs_core.documents.guard import denied
from rbs_core.documents.queries.indexes import catalogue_key
from rbs_core.documents.responses import DocumentMeta, meta_of
from rbs_core.documents.ties import WhileConnected
from rbs_core.documents.writes import Put, author_of, check_update_token, live_row, remove
from rbs_core.gateway.plans import Commit
from rbs_core.model.path import Path
from rbs_core.project.call import Call
from rbs_core.project.json_schema.large_values import LARGE_BYTES
from rbs_core.rules.context import NO_DOCUMENT, Data, RuleContext
from rbs_core.rules.decisions import UNDECIDED
from rbs_core.rules.definitions import MAX_LOOKUPS, Operation
from rbs_core.storage.rows import Row, document_key, is_live
from rbs_core.storage.transaction import Transaction

_EXPIRE = "expire, as ttlInSeconds or whileConnected would,"

# Gives a looked-up document's stored JSON as the rules read it.
ParseLookup = Callable[[bytes], Data]


@lru_cache(maxsize=MAX_LOOKUPS)
def _recently_parsed(text: bytes) -> Data:
    """Calls that follow each other mostly look up the same documents, which are then parsed once."""
    return Data(text)


class BatchLookups:
    """The documents that the rules look up for one batch, each parsed once however many writes need it."""

    def __init__(self) -> None:
        self._parsed: dict[bytes, Data] = {}
        # The bytes of all of them.
        self.size = 0

    def parse(self, text: bytes) -> Data:
        """The ParseLookup for the batch's writes."""
        if text not in self._parsed:
            self._parsed[text] = _recently_parsed(text)
            self.size += len(text)
        return self._parsed[text]

    def clear(self) -> None:
        """Frees them once the batch is decided, as parsed JSON takes many times the room of its text."""
        self._parsed, self.size = {}, 0


def plan_put(
    call: Call, path: Path, put: Put, socket: WhileConnected | None = None, parse: ParseLookup = _recently_parsed
) -> Commit[DocumentMeta]:
    """The commit that makes a put. It raises at once if the caller may not make it, whatever the data."""
    expires = put.ttl_in_seconds is not UNSET or socket is not None
    lookups = _evaluate_put_early(call, path, expires)

    def decide(transaction: Transaction) -> DocumentMeta:
        evaluate = None
        if lookups is not None:
            found = _found(transaction, call, lookups, parse)
            evaluate = partial(_evaluate_put, call, path, expires, put, found)
        row = put.apply(transaction, evaluate)
        if socket:
            socket.tie(transaction, row)
        if call.project.document_schemas.covers(path):
            if len(row.data) > LARGE_BYTES:
                transaction.leave_event_loop()
            call.project.document_schemas.check(path, Data(row.data))
        return meta_of(path, row)

    keys = _keys(call, put.key, lookups)
    return Commit(keys + socket.keys(put.key) if socket else keys, decide, put.patch.size)


def plan_delete(
    call: Call, path: Path, update_token: str | UnsetType, parse: ParseLookup = _recently_parsed
) -> Commit[None]:
    """The commit that deletes one document. It raises at once if the caller may not, whatever the data."""
    access, key = call.project.access, document_key(call.project.id, path)
    decision = access.evaluate("delete", RuleContext(call, path.names))
    if decision is False:
        raise denied("delete", path)
    lookups = access.lookups("delete", RuleContext(call, path.names)) if decision is UNDECIDED else None

    def decide(transaction: Transaction) -> None:
        row = live_row(transaction, key)
        if lookups is not None:
            old, found = Data.of(row) if row else NO_DOCUMENT, _found(transaction, call, lookups, parse)
            if not access.evaluate("delete", RuleContext(call, path.names, old, NO_DOCUMENT, found)):
                raise denied("delete", path)
        if row:
            check_update_token(row, update_token)
            remove(transaction, row, author_of(call))

    return Commit(_keys(call, key, lookups), decide)


def _evaluate_put_early(call: Call, path: Path, expires: bool) -> set[str] | None:
    """None if the put is allowed whatever the data. Otherwise the paths that its rules may look up."""
    access, context = call.project.access, RuleContext(call, path.names, old=None, new=None)
    creates = access.evaluate("create", context)
    updates = creates if access.creates_as_it_updates else access.evaluate("update", context)
    may_expire = access.evaluate("expire", context) if expires else True
    if creates is False and updates is False:
        raise denied("write", path)
    if may_expire is False:
        raise denied(_EXPIRE, path)
    if creates and updates and may_expire:
        return None
    operations: list[Operation] = ["create", "update"]
    if expires:
        operations.append("expire")
    if access.has_fields(path.names):
        operations.append("read")
    return {lookup for operation in operations for lookup in access.lookups(operation, context)}


def _evaluate_put(
    call: Call,
    path: Path,
    expires: bool,
    put: Put,
    found: dict[str, Data],
    row: Row | None,
    data: bytes,
) -> None:
    access = call.project.access
    old, sent_keys = Data.of(row) if row else NO_DOCUMENT, put.patch.keys_changed_in(row.data if row else None)
    context = access.context_of_put(call, path.names, old, Data(data), sent_keys, found, sets_file=put.file is not None)
    # One message for a create and an update, as the difference would tell whether the document exists.
    if not access.evaluate("update" if row else "create", context):
        raise denied("write", path)
    if expires and not access.evaluate("expire", context):
        raise denied(_EXPIRE, path)


def _keys(call: Call, key: str, lookups: set[str] | None) -> list[str]:
    keys = [key, catalogue_key(call.project.id)]
    return keys + [call.project.id + path for path in lookups] if lookups else keys


def _found(transaction: Transaction, call: Call, lookups: set[str], parse: ParseLookup) -> dict[str, Data]:
    rows = {path: transaction.get(call.project.id + path) for path in lookups}
    return {
        path: parse(row.data) if row and is_live(row, transaction.now) else NO_DOCUMENT for path, row in rows.items()
    }
