"""Works through one receiver's queue. Each has a worker of its own, so one that hangs delays no other."""

import random
import time
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from rbs_core.concurrency.tasks import Alarm, Tasks
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.model import clock
from rbs_core.services.events import deliveries
from rbs_core.services.events.availability import Availability, retry_early
from rbs_core.services.events.clock_changes import ClockChanges
from rbs_core.services.events.deliveries import DELIVERIES, Delivery
from rbs_core.storage.rows import RowMetadata
from rbs_core.storage.tables import time_in, time_order
from rbs_core.storage.transaction import Transaction, in_steps

# In each process.
MAX_UNDER_WAY = 64
MAX_BYTES_UNDER_WAY = 32 << 20
# For so long a due delivery is left to the node that queued it, so that nodes seldom compete for one.
FIRST_RIGHT = clock.SECOND
# So long before a delivery is due, its worker must be woken.
NOTICE = 2 * clock.SECOND

_POLL = clock.SECOND
_REST_SECONDS = 3600


@dataclass(frozen=True)
class QueueLimits:
    """How long a worker stays awake. That must outlast the pause between two polls of all queues."""

    awake_seconds: float = 2.5


class Receiver(Protocol):
    """Where a queue's deliveries go: to a service, or to a handler inside core."""

    max_under_way: int

    async def can_deliver(self) -> bool:
        """False while deliveries should wait, and use no attempt."""

    async def attempt(self, delivery: Delivery, /) -> Commit[None]:
        """Makes one attempt at a leased delivery, and gives the outcome to commit."""


class QueueWorker:
    """Leases the due deliveries of one queue, and hands them to its receiver.

    It polls only while it is kept awake, so a queue in which nothing is due costs nothing.
    """

    def __init__(self, core: Core, queue: str, receiver: Receiver, availability: Availability) -> None:
        self.receiver = receiver
        self.availability = availability
        self.under_way = Tasks()
        self._store = core.store
        self._node = core.node
        self._clock_changes = core.get(ClockChanges)
        self._queue = queue
        self._alarm = Alarm()
        self._count = self._bytes = 0
        # Scans go on from where the last one ended, as a database is slow to step over the rows just deleted.
        # Once in each poll they start over.
        self._after = ""
        self._start_over_at = 0
        self._next_look_at = 0
        # Other nodes took what this one chose, so it chooses at random from more rows.
        self._is_contested = False
        # The receiver is down. Each poll then probes it with the oldest deliveries, and scans take only first attempts.
        self._is_probing = False
        self._awake_seconds = core.limits(QueueLimits).awake_seconds
        # By the monotonic clock.
        self._awake_until = 0.0

    @property
    def _is_full(self) -> bool:
        return self._count >= self.receiver.max_under_way or self._bytes >= MAX_BYTES_UNDER_WAY

    @property
    def _may_rest(self) -> bool:
        is_busy = len(self.under_way) > 0 or self._is_probing or self.availability.is_probed
        return not is_busy and time.monotonic() > self._awake_until

    def keep_awake(self) -> None:
        """Has it poll its queue for the next few seconds."""
        if self._may_rest:
            self.start_over()
        self._awake_until = time.monotonic() + self._awake_seconds

    def start_over(self) -> None:
        """Scans the queue from its start at once, such as when an instance has connected."""
        self._start_over_at = 0
        self._alarm.wake()

    def expect(self, due: int) -> None:
        """Notes that this node has scheduled a delivery, and wakes the worker if it would look too late."""
        self.keep_awake()
        self._after = min(self._after, time_order(due))
        if due < self._next_look_at:
            self._alarm.wake()

    async def work(self) -> bool:
        """Leases and starts due deliveries, or waits until one is due."""
        if self._may_rest:
            await self._alarm.sleep(_REST_SECONDS)
            return True
        if self._is_full or not await self.receiver.can_deliver():
            await self._alarm.sleep(_POLL / 1000)
            return True
        now = self._store.now()
        if self._is_probing != self.availability.is_probed:
            self._switch_probing()
        if not now < self._start_over_at <= now + _POLL:
            self._start_over_at = now + _POLL
            if self._is_probing:
                await self._probe(now)
                return True
            self._after = ""
        self._next_look_at = self._start_over_at
        if (self.availability.is_reachable or not self._is_probing) and (rows := await self._choose(now)):
            await self._claim(rows)
        else:
            await self._alarm.sleep(max(self._next_look_at - self._store.now(), 0) / 1000)
        return True

    def _switch_probing(self) -> None:
        self._is_probing = not self._is_probing
        self._after, self._start_over_at = "", 0
        if not self._is_probing:
            self.under_way.start(retry_early(self._store, self._queue))

    async def _probe(self, now: int) -> None:
        # Scans do not step over all the waiting retries again, but only go back to what they left to other nodes.
        self._after = min(self._after, time_order(now - _POLL - 2 * FIRST_RIGHT))
        count = min(self.availability.probes, self.receiver.max_under_way - self._count)
        rows = await self._store.scan(self._queue, None, count)
        await self._claim([row for row in rows if time_in(row.order) <= now and self._may_take(row, now)])

    async def _choose(self, now: int) -> list[RowMetadata]:
        """Picks the next due deliveries from their rows' metadata, without reading their data."""
        room = self.receiver.max_under_way - self._count
        limit = 4 * MAX_UNDER_WAY if self._is_contested or self._is_probing else room
        # What `expect` lowers it to during the scan must stand.
        after, self._after = self._after, "~"
        try:
            rows = await self._store.scan(self._queue, after, limit)
        except BaseException:
            self._after = ""
            raise
        due = [row for row in rows if time_in(row.order) <= now]
        free = [row for row in due if self._may_take(row, now)]
        if self._is_probing:
            chosen = [row for row in free if not deliveries.is_retry(row.order)][:room]
        else:
            skipped = random.randint(0, max(len(free) - room, 0))
            chosen = free[skipped : skipped + room]
        if len(due) < len(rows):
            self._next_look_at = min(self._next_look_at, time_in(rows[len(due)].order))
        elif len(rows) == limit:
            self._next_look_at = now
        passed = chosen or due
        self._after = min(self._after, passed[-1].order if passed else after)
        return chosen

    def _may_take(self, row: RowMetadata, now: int) -> bool:
        is_mine = not self._node.is_shared or row.order.endswith(self._node.id)
        return is_mine or time_in(row.order) <= now - FIRST_RIGHT

    async def _claim(self, rows: list[RowMetadata]) -> None:
        claimed = 0
        for keys, size in in_steps(rows):
            if self._bytes >= MAX_BYTES_UNDER_WAY:
                self._after = ""
                return
            for delivery in await self._store.commit(keys, partial(self._lease, keys), size):
                claimed += 1
                self._count += 1
                self._bytes += delivery.size
                self.under_way.start(self._deliver(delivery))
        if claimed < len(rows):
            self._is_contested = True
        elif len(rows) < MAX_UNDER_WAY // 8:
            self._is_contested = False

    def _lease(self, keys: list[str], transaction: Transaction) -> list[Delivery]:
        leased = []
        for key in keys:
            found = DELIVERIES.get(transaction, key)
            if found and not found.is_parked and found.due_at <= transaction.now:
                attempt = deliveries.next_attempt(found)
                leased.append(self._clock_changes.lease(transaction, attempt))
        return leased

    async def _deliver(self, delivery: Delivery) -> None:
        try:
            outcome = await self.receiver.attempt(delivery)
        finally:
            if self._is_full or self._is_probing != self.availability.is_probed:
                self._alarm.wake()
            self._count -= 1
            self._bytes -= delivery.size
        await self._store.commit(outcome.keys, outcome.decide, outcome.size)
        await self.availability.publish()
