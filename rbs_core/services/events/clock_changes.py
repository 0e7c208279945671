"""Keeps a clock that is set back from holding up deliveries, whose due times are stored by that clock."""

import time
from collections.abc import Iterable
from functools import partial

from msgspec import Struct

from rbs_core.coordination.node import Node
from rbs_core.model import clock
from rbs_core.services.events import deliveries
from rbs_core.services.events.deliveries import DELIVERIES, Delivery, brought_forward
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table, time_order
from rbs_core.storage.transaction import ROWS_IN_A_STEP, Transaction, in_steps

# Smaller steps back are ordinary corrections, or differences between a cluster's machines.
_TOLERANCE = 2 * clock.SECOND
# Across a restart, a step back of up to twice this much goes unnoticed.
_STORED_EVERY = 10 * clock.SECOND
_SECONDS_BETWEEN_CORRECTIONS = 3


class LatestTime(Struct):
    """What the clock showed when a process last stored it."""

    at: int


LATEST_TIME = Table("latest-time", LatestTime, key=lambda latest: ())


class ClockChanges:
    """Notices that the clock has been set back, and corrects the due times that were stored before."""

    def __init__(self, store: Store, node: Node) -> None:
        self._store = store
        self._node = node
        # The latest time that this process has seen since its last correction.
        self._latest = 0
        self._stored: int | None = None
        self._corrections_left = 0
        # By the monotonic clock.
        self._next_correction_at = 0.0

    def note(self, transaction: Transaction) -> None:
        """Goes with every due time that is stored, as the clock may be back or this process dead by the next check."""
        self._latest = max(self._latest, transaction.now)
        if self._stored is not None and transaction.now > self._stored + 2 * _STORED_EVERY:
            LATEST_TIME.put(transaction, LatestTime(transaction.now))

    def lease(self, transaction: Transaction, delivery: Delivery) -> Delivery:
        """Takes or renews this node's lease on a delivery, whose end is a due time too."""
        self.note(transaction)
        return deliveries.lease(transaction, delivery, self._node.short_lease(transaction.now))

    async def check(self, queues: Iterable[str]) -> None:
        """Compares the clock with the latest time that any process has seen."""
        found = await LATEST_TIME.read(self._store, LATEST_TIME.key())
        self._stored = stored = found.at if found else 0
        now = self._store.now()
        is_set_back = now < max(self._latest, stored) - _TOLERANCE
        self._latest = now
        if is_set_back:
            # The second is for what was committed during the first, or just after it by a process that was still ahead.
            self._corrections_left = 2
        if self._corrections_left and time.monotonic() >= self._next_correction_at:
            for queue in queues:
                await self._bring_forward(queue)
            self._corrections_left -= 1
            self._next_correction_at = time.monotonic() + _SECONDS_BETWEEN_CORRECTIONS
        elif is_set_back:
            return
        if not stored - _TOLERANCE <= now < stored + _STORED_EVERY:
            await self._store.commit([LATEST_TIME.key()], partial(_store_the_time, found))

    async def _bring_forward(self, queue: str) -> None:
        after = time_order(self._store.now())
        while rows := await self._store.scan(queue, after, ROWS_IN_A_STEP):
            for keys, size in in_steps(rows):
                await self._store.commit(keys, partial(_bring_forward, keys), size)
            after = rows[-1].order


def _bring_forward(keys: list[str], transaction: Transaction) -> None:
    for key in keys:
        delivery = DELIVERIES.get(transaction, key)
        if delivery and delivery.scheduled_at > transaction.now:
            DELIVERIES.put(transaction, brought_forward(delivery, transaction.now))


def _store_the_time(checked: LatestTime | None, transaction: Transaction) -> None:
    """A time that was stored since the check is left for the next one to see."""
    if LATEST_TIME.get(transaction, LATEST_TIME.key()) == checked:
        LATEST_TIME.put(transaction, LatestTime(transaction.now))
