"""What a document may hold, and how a put changes it."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from rbs_core.model.errors import BadRequest, CallError, Conflict, TooLarge, quoted
from rbs_core.model.jsontext import MAX_NESTING, check_nesting
from rbs_core.model.numbers import add_numbers, is_number, is_storable_number
from rbs_core.model.updates import FieldUpdate, parse_updates

MAX_DOCUMENT_BYTES = 1 << 20
# Of `increment` and `update` together.
MAX_OPERATIONS = 1000
RESERVED_KEYS = frozenset(
    (
        "data",
        "part",
        "sort",
        "collection",
        "updatedAt",
        "createdAt",
        "updateToken",
        "deletedAt",
        "projectIdCollectionIndex",
        "_documentKey",
    )
)
TIME_FIELDS = ("createdAt", "updatedAt")
# The reserved keys that a query may name.
META_FIELDS = (*TIME_FIELDS, "_documentKey")
# Among a put's keys, it stands for all that `replace` would drop if the document had them. No key holds a NUL.
OTHER_KEYS = "\0others"

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
# A put leaves most stored values as they are, so they need no parsing.
_TOP_LEVEL = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Patch:
    """The checked `data`, `increment`, `update` and `replace` of a put."""

    __slots__ = ("_encoded_fields", "_fields", "_increments", "_updates", "replaces", "size")

    def __init__(
        self,
        fields: dict[str, Any],
        increments: dict[str, float] | None = None,
        updates: dict[str, dict[str, Any]] | None = None,
        replaces: bool = False,
    ) -> None:
        self._fields = fields
        self._increments = increments
        self._updates: Sequence[FieldUpdate] = ()
        encoded = msgspec.json.encode(fields)
        self._encoded_fields = _encode(fields) if None in fields.values() else encoded
        self.replaces = replaces
        # The bytes of its data and its operands as JSON.
        self.size = len(self._encoded_fields)
        _check_keys(fields, "data")
        if self.size <= MAX_DOCUMENT_BYTES and _may_hold_bad_values(encoded):
            _check_values(fields, "data")
        if increments or updates:
            self._take_operations(increments or {}, updates or {})

    def keys_changed_in(self, stored: bytes | None) -> set[str]:
        """The top-level keys that it sets or drops, or whose stored values its outcome can tell of."""
        dropped = (*_TOP_LEVEL.decode(stored), OTHER_KEYS) if stored and self.replaces else ()
        return {*self._fields, *self._read_keys(), *self._updated_keys(), *dropped}

    def applied_to(self, stored: bytes | None) -> tuple[bytes, CallError | None]:
        """The resulting data, and the error if that cannot be stored.

        The error is returned and not raised, as it tells of the stored data and so must wait for the access rules.
        """
        merged, problem = self._encoded_fields, None
        if self.replaces:
            stored = None
        if stored is not None or self._increments or self._updates:
            fields: dict[str, Any] = _TOP_LEVEL.decode(stored or b"{}")
            if self._increments:
                fields |= {key: msgspec.json.decode(fields[key]) for key in self._read_keys() & fields.keys()}
            fields |= self._fields
            if self._increments:
                problem = _add(self._increments, fields)
            if self._updates:
                problem = self._update(fields) or problem
            merged = _encode(fields)
        if len(merged) > MAX_DOCUMENT_BYTES:
            problem = TooLarge(f"the document would be larger than 1 MiB ({MAX_DOCUMENT_BYTES} bytes of JSON)")
        return merged, problem

    def _take_operations(self, increments: dict[str, float], updates: dict[str, dict[str, Any]]) -> None:
        if len(increments) + len(updates) > MAX_OPERATIONS:
            raise BadRequest(f"a put holds at most {MAX_OPERATIONS} fields in increment and update together")
        _check_keys(increments, "increment")
        _check_values(increments, "increment")
        self._updates = parse_updates(updates)
        _check_keys(self._updated_keys(), "update")
        operands = [msgspec.json.encode(update.operand) for update in self._updates]
        size = sum(map(len, operands))
        if size > MAX_DOCUMENT_BYTES:
            raise TooLarge(f"the operands of update are larger than 1 MiB ({MAX_DOCUMENT_BYTES} bytes of JSON)")
        self.size += size
        for update, operand in zip(self._updates, operands, strict=True):
            _check_update(update, operand)

    def _update(self, fields: dict[str, Any]) -> CallError | None:
        for key in self._updated_keys() & fields.keys():
            if fields[key] is None:
                del fields[key]
            else:
                # This parses a stored value, and copies one of `data`, as a patch may be applied more than once.
                fields[key] = msgspec.json.decode(msgspec.json.encode(fields[key]))
        problems = [update.apply(fields) for update in self._updates]
        return next(filter(None, problems), None)

    def _updated_keys(self) -> set[str]:
        return {update.names[0] for update in self._updates}

    def _read_keys(self) -> set[str]:
        """An increment of `a.b` also reads `a`, as it fails where that holds an object."""
        increments = self._increments or {}
        return {*increments, *(key.partition(".")[0] for key in increments)}


def _add(increments: dict[str, float], fields: dict[str, Any]) -> CallError | None:
    problem: CallError | None = None
    for key, amount in increments.items():
        value = 0 if fields.get(key) is None else fields[key]
        can_add = is_number(value) and is_storable_number(value)
        # It changes even if it fails, or a rule with `fields` would let the failure tell of a field that it guards.
        fields[key] = add_numbers(value, amount) if can_add else amount
        outer, dot, _ = key.partition(".")
        if dot and isinstance(fields.get(outer), dict):
            problem = Conflict(f"{quoted(key)} cannot be incremented, as increment does not go into {quoted(outer)}")
        elif not can_add:
            problem = Conflict(f"{quoted(key)} cannot be incremented, as it is not a number")
        elif not is_storable_number(fields[key]):
            problem = BadRequest(f"the increment of {quoted(key)} would pass 64 signed bits, or be infinite")
    return problem


def _check_update(update: FieldUpdate, encoded_operand: bytes) -> None:
    """Refuses an update that would store what `data` could not."""
    if "\0" in update.field:
        raise BadRequest("update has a field with a NUL character")
    # The document must fit in a put's payload again, which is one more level.
    levels = len(update.names) + 1
    try:
        check_nesting(b"[" * levels + encoded_operand + b"]" * levels)
    except BadRequest:
        raise BadRequest(
            f"update: {quoted(update.field)} would nest the document deeper than {MAX_NESTING - 1} levels"
        ) from None
    if _may_hold_bad_values(encoded_operand):
        _check_values(update.operand, f"update.{update.field}")


def _check_keys(keys: Iterable[str], field: str) -> None:
    if reserved := RESERVED_KEYS.intersection(keys):
        raise BadRequest(f"{field} holds the reserved key {quoted(min(reserved))}")


def _encode(fields: dict[str, Any]) -> bytes:
    return msgspec.json.encode({key: value for key, value in fields.items() if value is not None})


def _may_hold_bad_values(encoded: bytes) -> bool:
    """Most JSON plainly holds neither a wide integer nor a NUL."""
    return b"\\u0000" in encoded or b"0" * 19 in encoded.translate(_DIGITS_AS_ZEROS)


def _check_values(value: Any, field: str) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if "\0" in key:
                raise BadRequest(f"{quoted(field)} has a key with a NUL character")
            _check_values(item, f"{field[:200]}.{key[:200]}")
    elif isinstance(value, list):
        for item in value:
            _check_values(item, field)
    elif isinstance(value, int) and not is_storable_number(value):
        raise BadRequest(f"{quoted(field)} holds an integer beyond 64 signed bits; store it as text")
