"""Keeps the changes of a large document small while they wait for a subscriber.

A parked DOCUMENT_CHANGED event may hold its payload as a delta against the `data` of the event before it. It is
expanded in the transaction that ends that one, so a delivery in a queue, like a dead letter, is always whole.
"""

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from rbs_core.services.events.deliveries import ORDERING_KEYS
from rbs_core.storage.deltas import LARGE_BYTES, apply_delta, is_delta, make_delta
from rbs_core.storage.rows import Change
from rbs_core.storage.transaction import Transaction


class _Changed(Struct):
    data: Raw


def compact_payload(transaction: Transaction, ordering_key: str, change: Change, payload: bytes) -> bytes:
    """What to queue as the payload of a change's event. Call `note_queued` once it is queued."""
    if change.old is None or len(change.old.data) < LARGE_BYTES:
        return payload
    waiting = ORDERING_KEYS.get(transaction, ordering_key)
    return make_delta(payload, change.old.data) if waiting and waiting.last_version == change.old.version else payload


def note_queued(transaction: Transaction, ordering_key: str, change: Change) -> None:
    """Lets the event of the document's next change be a delta against this one's."""
    if change.new and len(change.new.data) >= LARGE_BYTES and (waiting := ORDERING_KEYS.get(transaction, ordering_key)):
        ORDERING_KEYS.put(transaction, replace(waiting, last_version=change.version), ordering_key)


def expand_payload(payload: bytes, payload_before: bytes) -> bytes:
    """The whole payload of a parked delivery, given that of the one before it."""
    if not is_delta(payload):
        return payload
    return apply_delta(payload, bytes(msgspec.json.decode(payload_before, type=_Changed).data))
