"""The stored form of an event on its way to one service, and the steps that it can take.

Each service has a queue, sorted by when its deliveries are due. A worker leases a delivery by making it due again when
the lease ends, so whatever a dead process held comes up again by itself.

Deliveries that must arrive in order share an ordering key, and are numbered within it. Only the first of them is in the
queue. The others are parked until the one before them has ended.
"""

import random
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.config.manifest import Retry
from rbs_core.coordination.lease import Lease
from rbs_core.model import clock
from rbs_core.services.envelope import Origin
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table, time_order
from rbs_core.storage.transaction import Transaction

MAX_RETRY_DELAY = clock.HOUR

_PARKED = "parked"
# In a row's order. A first attempt has neither.
_RETRY, _AWAITS_SERVICE = " +", " +!"


class Delivery(Struct, frozen=True, omit_defaults=True):
    """One event for one service, or one job, whose `service_id` is the name of its handler."""

    id: str
    project_id: str
    service_id: str
    action: str
    payload: bytes
    origin: Origin
    # The earliest time for its next attempt.
    not_before: int
    # A key of ORDERING_KEYS, and its number among the deliveries that share it.
    ordering_key: str = ""
    place: int = 0
    is_parked: bool = False
    # How many of those parked behind it its lease also covers. See streaks.py.
    followers: int = 0
    # The last place of each streak that may have sent it, and whose outcomes were never stored.
    cut_off_streaks: tuple[int, ...] = ()
    # It ignores the manifest's maxAttempts, as a document's change does.
    has_unlimited_retries: bool = False
    # The only instance that may have it, for an event that goes to every instance.
    instance_id: str = ""
    # The encrypted parameters of an INSTALL event, whose `payload` holds only their names.
    sealed_parameters: bytes = b""
    # When a job is given up.
    expires_at: int | None = None
    attempts: int = 0
    # The attempts made before the admin last retried it, which no limit counts.
    uncounted_attempts: int = 0
    # From the service's X-Rbs-Retry-Limit header.
    retry_limit: int | None = None
    last_error: str = ""
    # It failed because its service was down, so its retry comes early if the service is seen to be back.
    awaits_service: bool = False
    # By how much its retry came early. Its next wait is that much longer, so that it is given up no sooner.
    skipped_wait: int = 0
    # The node that last scheduled it, which has the first right to it.
    node_id: str = ""
    # When its wait was set, by which a clock that has been set back is noticed. 0 while it waits for a set time.
    scheduled_at: int = 0
    # Set while an attempt is under way.
    lease: Lease | None = None
    # A record that DeliveryRecords keeps in step with it.
    record_key: str = ""
    # When it last became a dead letter.
    failed_at: int | None = None

    @property
    def due_at(self) -> int:
        """When a worker may next lease it."""
        return self.lease.until if self.lease else self.not_before

    @property
    def is_run_of_schedule(self) -> bool:
        """One that is parked then stands for all later ones, until it starts."""
        return bool(self.ordering_key and self.record_key)

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return len(self.payload) + len(self.sealed_parameters)

    @property
    def key(self) -> str:
        """Its key in DELIVERIES."""
        return DELIVERIES.key_of(self)

    @property
    def keys(self) -> list[str]:
        """What a transaction must load to end it."""
        keys = [self.key, self.ordering_key, key_at(self, self.place + 1)] if self.ordering_key else [self.key]
        return [*keys, self.record_key] if self.record_key else keys

    def is_out_of_attempts(self, retry: Retry) -> bool:
        """Whether its latest failure makes it a dead letter."""
        counted = self.attempts - self.uncounted_attempts
        if self.retry_limit is not None and counted > self.retry_limit:
            return True
        return counted >= retry.max_attempts and not self.has_unlimited_retries

    def retry_delay(self, retry: Retry, longest: int = MAX_RETRY_DELAY) -> int:
        """The milliseconds to wait after its latest failure: doubling, with jitter, up to `longest`."""
        doublings = min(self.attempts - self.uncounted_attempts - 1, 32)
        delay = max(retry.base_delay_in_milliseconds, 1) << doublings
        if delay * 1.25 > longest:
            return round(longest * random.uniform(0.8, 1))
        return round(delay * random.uniform(1, 1.25))


class DeliveryRecords(Protocol):
    """Hears what becomes of the deliveries that have a `record_key`."""

    def update(self, transaction: Transaction, delivery: Delivery, status: int | None) -> None:
        """Runs in the transaction that stores an attempt's outcome, which has loaded the record.

        status: the attempt's HTTP status, or None if the delivery was replaced by one for each instance.
        """


class OrderingKey(Struct):
    """Exists while any delivery has this ordering key."""

    next_place: int
    # For the changes of a large document: the version that the last of these deliveries carries.
    last_version: str = ""


ORDERING_KEYS = Table("ordering-key", OrderingKey)


def _key_parts(delivery: Delivery) -> tuple[str, ...]:
    """An ordered delivery is stored by its place, so that the one before it knows its key."""
    if delivery.ordering_key:
        return delivery.ordering_key.removeprefix(ORDERING_KEYS.prefix), str(delivery.place)
    return (delivery.id,)


def _order(delivery: Delivery) -> str:
    """It starts with the due time and ends with the node's id, so that a worker chooses without reading the data."""
    if delivery.is_parked:
        return delivery.id
    if delivery.attempts == delivery.uncounted_attempts:
        kind = " "
    else:
        kind = _AWAITS_SERVICE if delivery.awaits_service and not delivery.lease else _RETRY
    return time_order(delivery.due_at, f"{delivery.id}{kind}{delivery.node_id}")


def is_retry(order: str) -> bool:
    """Whether the delivery with this order in its queue has had an attempt."""
    return _RETRY in order


def awaits_service(order: str) -> bool:
    """Reads a delivery's `awaits_service` from its order in its queue."""
    return _AWAITS_SERVICE in order


def _partition(delivery: Delivery) -> tuple[str, ...]:
    queue = (delivery.project_id, delivery.service_id)
    return (*queue, _PARKED) if delivery.is_parked else queue


DELIVERIES: Table[Delivery] = Table(
    "delivery", Delivery, key=_key_parts, hashed=False, order=_order, partition=_partition
)

DEAD_LETTERS = Table(
    "dead",
    Delivery,
    key=lambda letter: (letter.project_id, letter.id),
    # No service's id holds a space, so each service's letters are one range.
    order=lambda letter: f"{letter.service_id} {letter.id}",
    partition=lambda letter: (letter.project_id,),
)


def queue_of(project_id: str, service_id: str) -> str:
    """The group of a service's deliveries that are waiting or under way."""
    return DELIVERIES.group(project_id, service_id)


def parking_of(project_id: str, service_id: str) -> str:
    """The group of a service's deliveries that wait for an earlier one."""
    return DELIVERIES.group(project_id, service_id, _PARKED)


def dead_letters_of(project_id: str) -> str:
    """The group of a project's dead letters."""
    return DEAD_LETTERS.group(project_id)


def stored(transaction: Transaction, delivery: Delivery) -> Delivery | None:
    """The delivery as it is in the store, or None if it has ended. A later one may have taken over its key."""
    found = DELIVERIES.get(transaction, delivery.key)
    return found if found and found.id == delivery.id else None


def is_still_leased(transaction: Transaction, delivery: Delivery) -> bool:
    """Whether this attempt is still the latest one, and its outcome is yet to be stored."""
    found = stored(transaction, delivery)
    return found is not None and found.lease is not None and found.attempts == delivery.attempts


def next_attempt(delivery: Delivery) -> Delivery:
    """The delivery as a worker leases it. If an earlier lease has lapsed, the streak of that one was cut off."""
    cut_off = (delivery.place + delivery.followers,) if delivery.lease and delivery.followers else ()
    return replace(delivery, attempts=delivery.attempts + 1, cut_off_streaks=delivery.cut_off_streaks + cut_off)


def lease(transaction: Transaction, delivery: Delivery, claim: Lease) -> Delivery:
    """Stores the delivery as under way, and gives it as stored."""
    leased = replace(delivery, lease=claim, node_id=claim.holder, scheduled_at=transaction.now)
    DELIVERIES.put(transaction, leased)
    return leased


def take_place(transaction: Transaction, delivery: Delivery, ordering_key: str) -> Delivery:
    """Gives the delivery the next place under a key that the transaction has loaded. All but the first are parked."""
    before = ORDERING_KEYS.get(transaction, ordering_key)
    place = before.next_place if before else 0
    ORDERING_KEYS.put(transaction, OrderingKey(place + 1), ordering_key)
    return replace(delivery, ordering_key=ordering_key, place=place, is_parked=before is not None)


async def key_of_last(store: Store, delivery: Delivery, ordering_key: str) -> str:
    """The key of the latest delivery under an ordering key, or empty text if there is none."""
    found = await ORDERING_KEYS.read(store, ordering_key)
    return replace(delivery, ordering_key=ordering_key, place=found.next_place - 1).key if found else ""


def is_parked(transaction: Transaction, key: str) -> bool:
    """Whether there is a delivery of this key that waits for an earlier one."""
    found = DELIVERIES.get(transaction, key)
    return found is not None and found.is_parked


def give_up_place(transaction: Transaction, delivery: Delivery) -> None:
    """Deletes a parked delivery, which must be the last under its ordering key."""
    DELIVERIES.delete(transaction, delivery.key)
    ORDERING_KEYS.put(transaction, OrderingKey(delivery.place), delivery.ordering_key)


def end(transaction: Transaction, delivery: Delivery) -> Delivery | None:
    """Deletes a delivery. Gives the one that was parked behind it, which the caller must schedule."""
    DELIVERIES.delete(transaction, delivery.key)
    if not delivery.ordering_key:
        return None
    if following := DELIVERIES.get(transaction, key_at(delivery, delivery.place + 1)):
        return brought_forward(following, transaction.now)
    ORDERING_KEYS.delete(transaction, delivery.ordering_key)
    return None


def dead_letter(transaction: Transaction, delivery: Delivery) -> None:
    """Keeps a delivery that has ended, for the admin to retry or delete."""
    unordered = replace(delivery, ordering_key="", place=0, followers=0, cut_off_streaks=())
    DEAD_LETTERS.put(transaction, replace(unordered, lease=None, skipped_wait=0, failed_at=transaction.now))


def brought_forward(delivery: Delivery, now: int) -> Delivery:
    """Corrects a delivery that was scheduled before the clock was set back: its wait is counted from now."""
    ahead = delivery.scheduled_at - now
    if ahead <= 0:
        return delivery
    moved_lease = replace(delivery.lease, until=delivery.lease.until - ahead) if delivery.lease else None
    return replace(delivery, not_before=delivery.not_before - ahead, lease=moved_lease, scheduled_at=now)


def key_at(delivery: Delivery, place: int) -> str:
    """The key of the delivery that has this place under the same ordering key."""
    return replace(delivery, place=place).key
