"""Stores events for their receivers, and runs a worker for each receiver.

An event is queued inside a transaction, so it is stored together with whatever caused it:

    events = core.get(EventQueues)
    await core.store.commit([], lambda transaction: events.announce(transaction, project, ORDER_PAID, {"id": 7}))
"""

import asyncio
from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from rbs_core.concurrency.periodic import repeating
from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.gateway.jobs import JobHandler
from rbs_core.gateway.plans import Commit
from rbs_core.gateway.projects import Projects
from rbs_core.model.action import CORE
from rbs_core.project.project import Project
from rbs_core.project.services import Service
from rbs_core.services.connected.registry import INSTANCES_CHANGED
from rbs_core.services.envelope import Origin
from rbs_core.services.events import deliveries
from rbs_core.services.events.clock_changes import ClockChanges
from rbs_core.services.events.deliveries import DEAD_LETTERS, DELIVERIES, ORDERING_KEYS, Delivery
from rbs_core.services.events.job_runner import NO_PROJECT, JobRunner
from rbs_core.services.events.sender import DeliverySender
from rbs_core.services.events.worker import MAX_UNDER_WAY, NOTICE, QueueWorker, Receiver
from rbs_core.storage.tables import time_order
from rbs_core.storage.transaction import Transaction

FROM_CORE = Origin(CORE)
# How long a stop waits for the deliveries under way. The others are delivered again when their leases end.
FINISH_SECONDS = 5


@dataclass
class _ServiceReceiver:
    sender: DeliverySender
    project_id: str
    service: Service
    max_under_way: int = MAX_UNDER_WAY

    async def can_deliver(self) -> bool:
        return await self.sender.can_deliver(self.project_id, self.service)

    async def attempt(self, delivery: Delivery) -> Commit[None]:
        return await self.sender.attempt(self.service, delivery)


class EventQueues:
    """The way to queue an event. `announce` suits most of core's own events, and `add` has every option."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._projects = core.get(Projects)
        self._sender = DeliverySender(core, self.schedule)
        self._clock_changes = core.get(ClockChanges)
        handlers = core.get(Features).job_handlers
        self._job_runners = {handler.name: JobRunner(core, handler, self.schedule) for handler in handlers}
        # Both by project id and service id, or by NO_PROJECT and a job handler's name.
        self._workers: dict[tuple[str, str], QueueWorker] = {}
        self._running: dict[tuple[str, str], AsyncExitStack] = {}
        core.signals.listen(INSTANCES_CHANGED, self._wake_workers)

    def announce(
        self,
        transaction: Transaction,
        project: Project,
        event: str,
        payload: Any,
        service_id: str = "",
        about: str = "",
    ) -> None:
        """Queues one of core's own events for the services that receive it, or for the named one of them.

        Events `about` the same thing arrive in order. The transaction must then have loaded their `ordering_keys`.
        """
        for service in project.receivers_of(event):
            if service_id in ("", service.id):
                key = ORDERING_KEYS.key(service.id, about) if about else ""
                self.add(transaction, project.id, service.id, event, msgspec.json.encode(payload), ordering_key=key)

    def ordering_keys(self, project: Project, event: str, about: str) -> list[str]:
        """What a transaction must load to `announce` an event about something."""
        return [ORDERING_KEYS.key(service.id, about) for service in project.receivers_of(event)]

    def add(
        self,
        transaction: Transaction,
        project_id: str,
        service_id: str,
        event: str,
        payload: bytes,
        origin: Origin = FROM_CORE,
        *,
        delay: int = 0,
        ordering_key: str = "",
        delivery_id: str = "",
        has_unlimited_retries: bool = False,
        sealed_parameters: bytes = b"",
        at: int = 0,
        record_key: str = "",
    ) -> Delivery:
        """Queues an event, whose payload is JSON, for one service.

        delay: the milliseconds to wait, unless the service's manifest asks for more.
        ordering_key: a key of ORDERING_KEYS that the transaction has loaded. Events that share it arrive in order.
        delivery_id: for an unordered event that may be sent twice. Nothing is added while a delivery or a dead letter
            has this id. The transaction must have loaded `keys_of_id`.
        has_unlimited_retries: ignores the manifest's maxAttempts.
        sealed_parameters: see ParameterCipher.
        at: a time before which it does not go out. Unlike a delay, it stays when the clock is set back.
        record_key: see DeliveryRecords.
        """
        delivery = Delivery(
            delivery_id or transaction.next_version(),
            project_id,
            service_id,
            event,
            payload,
            origin,
            not_before=transaction.now + max(self._manifest_delay(project_id, service_id, event), delay),
            has_unlimited_retries=has_unlimited_retries,
            sealed_parameters=sealed_parameters,
            record_key=record_key,
        )
        if delivery_id and any(map(transaction.get, self.keys_of_id(project_id, delivery_id))):
            return delivery
        if ordering_key:
            delivery = deliveries.take_place(transaction, delivery, ordering_key)
        self.schedule(transaction, delivery, max(at, delivery.not_before), is_set_time=at > delivery.not_before)
        return delivery

    def add_job(
        self, transaction: Transaction, handler: JobHandler, payload: bytes, expires_at: int | None = None
    ) -> None:
        """Queues a job for a handler inside core. It is retried until `expires_at`, or else until it succeeds."""
        stored, now = self._job_runners[handler.name].to_store(payload), transaction.now
        job = Delivery(
            transaction.next_version(), NO_PROJECT, handler.name, "", stored, FROM_CORE, now, expires_at=expires_at
        )
        self.schedule(transaction, job, now)

    async def reseal_jobs(self) -> None:
        """Moves the encrypted jobs to the current root secret."""
        for runner in self._job_runners.values():
            await runner.reseal()

    def keys_of_id(self, project_id: str, delivery_id: str) -> list[str]:
        """What a transaction must load to `add` an event with a `delivery_id`."""
        return [DELIVERIES.key(delivery_id), DEAD_LETTERS.key(project_id, delivery_id)]

    def schedule(self, transaction: Transaction, delivery: Delivery, due: int, is_set_time: bool = False) -> None:
        """Stores a delivery as waiting until `due`, and tells this process's worker unless it is parked."""
        node_id, scheduled_at = self._core.node.id, 0 if is_set_time else transaction.now
        waiting = replace(delivery, not_before=due, lease=None, node_id=node_id, scheduled_at=scheduled_at)
        DELIVERIES.put(transaction, waiting)
        self._clock_changes.note(transaction)
        worker = self._workers.get((delivery.project_id, delivery.service_id))
        if worker and not delivery.is_parked:
            transaction.after_commit(partial(worker.expect, due))

    async def deliver_to(self, services: Iterable[tuple[str, Service]]) -> None:
        """Runs workers for the job handlers and for just these services, each given with its project's id.

        The events of other services wait, and use no attempt.
        """
        receivers: dict[tuple[str, str], Receiver] = {
            (NO_PROJECT, name): runner for name, runner in self._job_runners.items()
        }
        for project_id, service in services:
            receivers[project_id, service.id] = _ServiceReceiver(self._sender, project_id, service)
        await self._run_workers(receivers)

    async def poll(self) -> None:
        """Finds in one read the queues in which a delivery is due or soon will be, and keeps their workers awake."""
        busy = await self._core.store.groups_before(DELIVERIES.prefix, time_order(self._core.now() + NOTICE))
        for name, worker in self._workers.items():
            if deliveries.queue_of(*name) in busy:
                worker.keep_awake()

    async def check_clock(self) -> None:
        """Corrects the due times in every queue if the clock has been set back."""
        await self._clock_changes.check([deliveries.queue_of(*name) for name in self._workers])

    async def stop(self) -> None:
        """Starts no more deliveries, and waits briefly for those under way."""
        await self._run_workers({})
        await asyncio.gather(*(worker.under_way.finish(FINISH_SECONDS) for worker in self._workers.values()))

    async def _run_workers(self, wanted: dict[tuple[str, str], Receiver]) -> None:
        core = self._core
        for name in self._running.keys() - wanted.keys():
            await self._running.pop(name).aclose()
        for name, receiver in wanted.items():
            if name not in self._workers:
                queue, availability = deliveries.queue_of(*name), self._sender.availability_of(*name)
                self._workers[name] = QueueWorker(core, queue, receiver, availability)
            self._workers[name].receiver = receiver
            if name not in self._running:
                self._workers[name].keep_awake()
                self._running[name] = AsyncExitStack()
                await self._running[name].enter_async_context(repeating(self._workers[name].work, every_seconds=0.5))

    def _manifest_delay(self, project_id: str, service_id: str, event: str) -> int:
        project = self._projects.get(project_id)
        service = (project.services.get(service_id) or project.absent_services.get(service_id)) if project else None
        return service.option_for(event).delay_in_milliseconds if service else 0

    def _wake_workers(self, message: bytes) -> None:
        for worker in self._workers.values():
            worker.start_over()
