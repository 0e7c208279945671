"""Makes one attempt at a job, which is a delivery to a handler inside core, and stores how it went."""

import logging
from functools import partial

from msgspec.structs import replace

from rbs_core.config.manifest import Retry
from rbs_core.gateway.core import Core
from rbs_core.gateway.jobs import JobFailed, JobHandler
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import Unavailable
from rbs_core.model.keys import Cipher
from rbs_core.services.events import deliveries
from rbs_core.services.events.clock_changes import ClockChanges
from rbs_core.services.events.deliveries import DELIVERIES, Delivery
from rbs_core.services.events.sender import Schedule
from rbs_core.storage.transaction import Transaction

logger = logging.getLogger(__name__)

# No project has this id, so all projects share a handler's queue and no service's queue is mistaken for it.
NO_PROJECT = ""

_RETRY = Retry(base_delay_in_milliseconds=500)
_RESEALED_IN_A_STEP = 100


class JobRunner:
    """The receiver of one handler's queue."""

    def __init__(self, core: Core, handler: JobHandler, schedule: Schedule) -> None:
        self.max_under_way = handler.max_under_way
        self._core = core
        self._handler = handler
        self._schedule = schedule
        self._cipher = Cipher(core.secrets, "jobs")

    def to_store(self, payload: bytes) -> bytes:
        """The form in which a payload waits."""
        return self._cipher.seal(payload, self._handler.name.encode()) if self._handler.is_secret else payload

    async def reseal(self) -> None:
        """Encrypts the payloads of the waiting jobs under the current secret."""
        if not self._handler.is_secret:
            return
        store, queue = self._core.store, deliveries.queue_of(NO_PROJECT, self._handler.name)
        after = None
        while rows := await store.scan(queue, after, _RESEALED_IN_A_STEP):
            keys, after = [row.key for row in rows], rows[-1].order
            await store.commit(keys, partial(self._reseal, keys))

    async def can_deliver(self) -> bool:
        return True

    async def attempt(self, job: Delivery) -> Commit[None]:
        """Runs a job, and gives the outcome to commit. If that is lost, the job runs again."""
        core, name = self._core, self._handler.name
        payload = self._cipher.open(job.payload, name.encode()) if self._handler.is_secret else job.payload
        if payload is None:
            logger.warning("The %s job %s is dropped, as the secret that encrypted it is gone.", name, job.id)
        elif job.expires_at is not None and job.expires_at <= core.now():
            logger.warning("The %s job %s has expired, and is dropped. %s", name, job.id, job.last_error)
        elif error := await self._run(job, payload):
            if error != job.last_error:
                logger.warning("The %s job %s failed, and will be retried. %s", name, job.id, error)
            # Encrypting it again moves it to the current secret.
            failed = replace(job, payload=self.to_store(payload), last_error=error)
            return Commit(job.keys, partial(self._retry, failed), job.size)
        return Commit(job.keys, partial(self._end, job), job.size)

    async def _run(self, job: Delivery, payload: bytes) -> str:
        """Gives the cause of its failure, if it fails."""
        core = self._core
        try:
            with core.node.renewing(lambda: core.store.commit([job.key], partial(self._renew, job))):
                await self._handler.run(core, payload)
        except (JobFailed, Unavailable) as error:
            return str(error) or type(error).__name__
        except Exception as error:
            logger.exception("The handler of the %s job %s raised.", self._handler.name, job.id)
            return type(error).__name__
        return ""

    def _reseal(self, keys: list[str], transaction: Transaction) -> None:
        for key in keys:
            if job := DELIVERIES.get(transaction, key):
                payload = self._cipher.reseal(job.payload, self._handler.name.encode())
                if payload != job.payload:
                    DELIVERIES.put(transaction, replace(job, payload=payload))

    def _renew(self, job: Delivery, transaction: Transaction) -> None:
        if deliveries.is_still_leased(transaction, job):
            self._core.get(ClockChanges).lease(transaction, job)

    def _retry(self, job: Delivery, transaction: Transaction) -> None:
        if deliveries.is_still_leased(transaction, job):
            due = transaction.now + job.retry_delay(_RETRY, self._handler.max_retry_delay)
            self._schedule(transaction, job, due)

    def _end(self, job: Delivery, transaction: Transaction) -> None:
        if deliveries.stored(transaction, job):
            deliveries.end(transaction, job)
