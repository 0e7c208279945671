"""Which part of the change log is the history, and holds that keep it from being trimmed."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.coordination.lease import Lease
from rbs_core.coordination.node import Node
from rbs_core.model.clock import SECOND, iso_time
from rbs_core.model.errors import BadRequest, Unavailable
from rbs_core.storage.change_log import RecordMetadata
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

# How far the clocks of a cluster's processes may differ.
CLOCK_TOLERANCE = 2 * SECOND


class Hold(Struct, frozen=True):
    """Keeps all that is needed to go back to the time `since`."""

    since: int
    lease: Lease


class HistoryBounds(Struct, frozen=True):
    """The history is the change log past `position`. Earlier records may remain for a subscriber."""

    position: int = 0
    # The history holds every change that was made after this time.
    earliest: int = 0
    # The bytes of its records, up to the position `measured`.
    size: int = 0
    measured: int = 0
    # When records were last found to be dated in the future, and the position up to which they were written by then.
    misdated_at: int = 0
    misdated_position: int = 0
    # In this record, so that taking a hold conflicts with trimming.
    holds: tuple[Hold, ...] = ()
    # On a full disk, the size to which it is held.
    ceiling: int | None = None

    def is_held(self, written_at: int, now: int) -> bool:
        """Whether some hold needs what was changed at this time."""
        return any(hold.since <= written_at and hold.lease.is_held(now) for hold in self.holds)


HISTORY_BOUNDS = Table("history-bounds", HistoryBounds, key=lambda bounds: (), hashed=False, exported=False)
BOUNDS_KEY = HISTORY_BOUNDS.key()


async def read_bounds(store: Store) -> HistoryBounds:
    """The bounds as they are stored."""
    return await HISTORY_BOUNDS.read(store, BOUNDS_KEY) or HistoryBounds()


def bounds_in(transaction: Transaction) -> HistoryBounds:
    """As `read_bounds`, in a transaction that has loaded BOUNDS_KEY."""
    return HISTORY_BOUNDS.get(transaction, BOUNDS_KEY) or HistoryBounds()


def is_misdated(record: RecordMetadata, now: int) -> bool:
    """Whether it is dated in the future, as the clock ran ahead when it was written."""
    return record.written_at > now + CLOCK_TOLERANCE


@asynccontextmanager
async def holding_history(store: Store, node: Node, since: int) -> AsyncIterator[HistoryBounds]:
    """Keeps the changes and files from a time on while the block lasts. A time that is not covered is a BadRequest."""
    holder = secrets.token_hex(8)

    def others(bounds: HistoryBounds, now: int) -> tuple[Hold, ...]:
        return tuple(hold for hold in bounds.holds if hold.lease.holder != holder and hold.lease.is_held(now))

    def take(transaction: Transaction) -> HistoryBounds:
        bounds = bounds_in(transaction)
        if since < bounds.earliest:
            raise BadRequest(f"the history does not cover that time; the earliest is {iso_time(bounds.earliest)}")
        return renew(transaction)

    def renew(transaction: Transaction) -> HistoryBounds:
        bounds = bounds_in(transaction)
        hold = Hold(since, Lease(holder, transaction.now + node.lease_times.long))
        HISTORY_BOUNDS.put(transaction, replace(bounds, holds=(*others(bounds, transaction.now), hold)))
        return bounds

    def release(transaction: Transaction) -> None:
        bounds = bounds_in(transaction)
        HISTORY_BOUNDS.put(transaction, replace(bounds, holds=others(bounds, transaction.now)))

    bounds = await store.commit([BOUNDS_KEY], take)
    try:
        with node.renewing(lambda: store.commit([BOUNDS_KEY], renew)):
            yield bounds
    finally:
        with suppress(Unavailable):
            await store.commit([BOUNDS_KEY], release)
