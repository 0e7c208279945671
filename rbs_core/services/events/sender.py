"""Makes one attempt at one delivery, and stores how it went."""

import logging
import time
from collections.abc import Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.model.action import CORE, Action, parse_action
from rbs_core.model.errors import CallError, NotReached
from rbs_core.model.reply import Answer, Element
from rbs_core.project.services import Service
from rbs_core.services.answers import element_of
from rbs_core.services.connected.instance import InstanceClosed, NoInstance
from rbs_core.services.envelope import headers_for
from rbs_core.services.events import deliveries
from rbs_core.services.events.availability import Availability, ProbeLimits
from rbs_core.services.events.clock_changes import ClockChanges
from rbs_core.services.events.deliveries import ORDERING_KEYS, Delivery, DeliveryRecords
from rbs_core.services.events.parameters import ParameterCipher
from rbs_core.services.events.streaks import Outcome, Streaks, released, with_followers
from rbs_core.services.transport import Transport, is_connected
from rbs_core.services.usage import Usage
from rbs_core.storage.transaction import Transaction
from rbs_core.telemetry.metrics import FAILED_DELIVERIES, Metrics

logger = logging.getLogger(__name__)

_MAX_ERROR_LENGTH = 500
_PUT_BACK_FOR = 500
# What core or a proxy says of a service that is not there, whatever the event.
_STATUSES_WHEN_DOWN = (502, 503, 504)
_ANY_EVENT = parse_action(f"{CORE}.event.ANY")

# Puts a delivery in its queue, due at that time.
Schedule = Callable[[Transaction, Delivery, int], None]


class DeliverySender:
    """Sends leased deliveries, and decides whether each ends, is retried or becomes a dead letter."""

    def __init__(self, core: Core, schedule: Schedule) -> None:
        self._store = core.store
        self._node = core.node
        self._transport = core.get(Transport)
        self._usage = core.get(Usage)
        self._metrics = core.get(Metrics)
        self._cipher = core.get(ParameterCipher)
        self._records = core.get(DeliveryRecords)
        self._clock_changes = core.get(ClockChanges)
        self._schedule = schedule
        self._streaks = Streaks(core)
        self._probe_limits = core.limits(ProbeLimits)
        self._availabilities: dict[tuple[str, str], Availability] = {}

    def availability_of(self, project_id: str, service_id: str) -> Availability:
        """What the attempts so far say of a service."""
        name = (project_id, service_id)
        if name not in self._availabilities:
            self._availabilities[name] = Availability(self._store, self._probe_limits, *name)
        return self._availabilities[name]

    async def can_deliver(self, project_id: str, service: Service) -> bool:
        """False while the service has neither a handler for events nor a connected instance."""
        return await self._transport.can_reach(project_id, service, _ANY_EVENT)

    async def attempt(self, service: Service, delivery: Delivery) -> Commit[None]:
        """Sends a delivery, and gives the outcome to commit. If that is lost, the event is delivered again."""
        with self._node.renewing(lambda: self._store.commit([delivery.key], partial(self._renew, delivery))):
            if delivery.followers:
                return await self._streaks.send(delivery, partial(self._attempt_one, service))
            return (await self._attempt_one(service, delivery)).commit

    async def _attempt_one(self, service: Service, delivery: Delivery) -> Outcome:
        action = parse_action(delivery.action)
        if (
            not delivery.instance_id
            and service.option_for(action.name).every_instance
            and is_connected(service, action)
        ):
            return Outcome(await self._fan_out(delivery))
        availability = self.availability_of(delivery.project_id, service.id)
        started_at = time.perf_counter()
        try:
            answer = await self._send(service, action, delivery)
            status = answer.status
            failed = None if answer.is_success else _refused(delivery, answer)
            if status < 500 or "x-rbs-retry-limit" in answer.headers:
                availability.note_up()
            else:
                availability.note_failure(is_reachable=True)
        except NoInstance:
            return Outcome(Commit(delivery.keys, partial(self._put_back, delivery)))
        except CallError as error:
            status = error.status
            is_dropped = delivery.instance_id and isinstance(error, InstanceClosed)
            if is_dropped and delivery.uncounted_attempts:
                return Outcome(Commit(delivery.keys, partial(self._release_from_instance, delivery)))
            failed = None if is_dropped else _with_error(delivery, f"{error.status} {error.code}", str(error))
            if failed:
                availability.note_failure(is_reachable=not isinstance(error, NotReached))
        calls = 0 if delivery.last_error else 1
        self._usage.count(delivery.project_id, service, action.name, calls, time.perf_counter() - started_at)
        if failed:
            self._metrics.count(FAILED_DELIVERIES, delivery.project_id, service.id)
        decide = partial(self._failed, service, failed, status) if failed else partial(self._end, delivery)
        if delivery.record_key:
            decide = partial(self._with_record, delivery, status, decide)
        return Outcome(Commit(delivery.keys, decide, delivery.size), is_accepted=not failed)

    async def _send(self, service: Service, action: Action, delivery: Delivery) -> Answer:
        project_id = delivery.project_id
        headers = headers_for(project_id, service, action, delivery.origin, self._store.now())
        headers |= {"X-Rbs-DeliveryId": delivery.id, "X-Rbs-Attempt": str(delivery.attempts)}
        payload = self._cipher.payload_to_send(delivery, service)
        return await self._transport.send(project_id, service, action, headers, payload, delivery.instance_id)

    async def _fan_out(self, delivery: Delivery) -> Commit[None]:
        """Replaces it with one delivery for each instance that is connected now."""
        addresses = await self._transport.pool.every_instance(delivery.project_id, delivery.service_id)
        if not addresses:
            return Commit(delivery.keys, partial(self._put_back, delivery))
        ordering_keys = {
            each.instance_id: ORDERING_KEYS.key(each.instance_id, delivery.ordering_key)
            for each in addresses
            if delivery.ordering_key
        }
        latest_runs = {
            instance_id: key
            for instance_id, ordering_key in ordering_keys.items()
            if delivery.is_run_of_schedule
            and (key := await deliveries.key_of_last(self._store, delivery, ordering_key))
        }

        def decide(transaction: Transaction) -> None:
            if not deliveries.stored(transaction, delivery):
                return
            if delivery.record_key:
                self._records.update(transaction, delivery, None)
            self._end(delivery, transaction)
            unsent = replace(delivery, attempts=0, uncounted_attempts=0, followers=0, cut_off_streaks=())
            missed = {each for each, key in latest_runs.items() if deliveries.is_parked(transaction, key)}
            for address in addresses:
                if address.instance_id in missed:
                    continue
                copy = replace(unsent, id=transaction.next_version(), instance_id=address.instance_id)
                if ordering_keys:
                    copy = deliveries.take_place(transaction, copy, ordering_keys[address.instance_id])
                self._schedule(transaction, copy, transaction.now)

        keys = [*delivery.keys, *ordering_keys.values(), *latest_runs.values()]
        return Commit(keys, decide, delivery.size * len(addresses))

    def _with_record(
        self, delivery: Delivery, status: int, decide: Callable[[Transaction], None], transaction: Transaction
    ) -> None:
        if deliveries.stored(transaction, delivery):
            self._records.update(transaction, delivery, status)
        decide(transaction)

    def _put_back(self, delivery: Delivery, transaction: Transaction) -> None:
        """No instance was there, so the attempt is not counted."""
        if deliveries.is_still_leased(transaction, delivery):
            self._schedule(
                transaction, replace(delivery, attempts=delivery.attempts - 1), transaction.now + _PUT_BACK_FOR
            )

    def _release_from_instance(self, delivery: Delivery, transaction: Transaction) -> None:
        """The admin retried a dead letter whose instance has gone, so it goes to every instance again."""
        if deliveries.is_still_leased(transaction, delivery):
            self._schedule(transaction, replace(delivery, instance_id=""), transaction.now)

    def _renew(self, delivery: Delivery, transaction: Transaction) -> None:
        if deliveries.is_still_leased(transaction, delivery):
            self._clock_changes.lease(transaction, delivery)

    def _end(self, delivery: Delivery, transaction: Transaction) -> None:
        if deliveries.stored(transaction, delivery) and (following := deliveries.end(transaction, delivery)):
            following = with_followers(transaction, released(following, delivery))
            self._schedule(transaction, following, max(following.not_before, transaction.now))

    def _failed(self, service: Service, delivery: Delivery, status: int, transaction: Transaction) -> None:
        found = deliveries.stored(transaction, delivery)
        if found is None or found.attempts != delivery.attempts:
            return
        retry = service.manifest.retry
        if delivery.is_out_of_attempts(retry):
            self._end(delivery, transaction)
            deliveries.dead_letter(transaction, delivery)
            transaction.after_commit(partial(_log_dead_letter, delivery))
        else:
            # The last attempt never comes early, and nor do two in a row, so no wait is over twice its length.
            is_next_the_last = replace(delivery, attempts=delivery.attempts + 1).is_out_of_attempts(retry)
            awaits_service = status in _STATUSES_WHEN_DOWN and not (is_next_the_last or delivery.skipped_wait)
            due = transaction.now + delivery.retry_delay(retry) + delivery.skipped_wait
            self._schedule(transaction, replace(delivery, awaits_service=awaits_service, skipped_wait=0), due)


def _refused(delivery: Delivery, answer: Answer) -> Delivery:
    try:
        element = element_of(delivery.service_id, answer)
    except CallError as error:
        element = Element.of_failure(delivery.service_id, error)
    said = "; ".join(
        error if isinstance(error, str) else msgspec.json.encode(error).decode() for error in element.errors
    )
    limit = answer.headers.get("x-rbs-retry-limit", "")
    return replace(
        _with_error(delivery, f"{element.status} {element.error_code}", said),
        retry_limit=int(limit) if limit.isdigit() and len(limit) < 10 else delivery.retry_limit,
    )


def _with_error(delivery: Delivery, status: str, message: str) -> Delivery:
    # A service's message may quote the parameters that it was sent.
    text = status if delivery.sealed_parameters else f"{status}: {message}"
    return replace(delivery, last_error=text[:_MAX_ERROR_LENGTH])


def _log_dead_letter(delivery: Delivery) -> None:
    logger.warning(
        "Delivery %s of %s to %s in %s is a dead letter after %d attempts.",
        delivery.id,
        delivery.action,
        delivery.service_id,
        delivery.project_id,
        delivery.attempts,
    )
