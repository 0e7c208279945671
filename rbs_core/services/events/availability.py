"""Notices that a service is down, so that its worker probes it with a few deliveries and lets the others wait."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.model import clock
from rbs_core.model.errors import Unavailable
from rbs_core.services.events.deliveries import DELIVERIES, MAX_RETRY_DELAY, awaits_service
from rbs_core.storage.interfaces import Store
from rbs_core.storage.tables import Table, time_order
from rbs_core.storage.transaction import ROWS_IN_A_STEP, Transaction, in_steps

# A record is stored again this often while probes fail, and lapses once none has for a while.
_STORED_EVERY = 10 * clock.SECOND
_STORED_FOR = clock.MINUTE


@dataclass(frozen=True)
class ProbeLimits:
    """When a service counts as down, and how it is probed."""

    # So many attempts must fail in a row, over so many milliseconds.
    failures: int = 100
    milliseconds: int = 3 * clock.SECOND
    # In each second and process.
    probes: int = 8


class Outage(Struct):
    """Tells the console and the metrics of every process that one of them is probing a service."""

    project_id: str
    service_id: str
    since: int
    expires_at: int


OUTAGES = Table(
    "outage",
    Outage,
    key=lambda outage: (outage.project_id, outage.service_id),
    expires_at=lambda outage: outage.expires_at,
    exported=False,
)


class Availability:
    """What this process's latest attempts say of one service."""

    def __init__(self, store: Store, limits: ProbeLimits, project_id: str, service_id: str) -> None:
        self.probes = limits.probes
        self.is_probed = False
        # A service that fails the calls which reach it may still take an event that it has not seen.
        self.is_reachable = True
        self._store = store
        self._limits = limits
        self._name = (project_id, service_id)
        self._failures = self._since = 0
        self._stored: Outage | None = None

    def note_up(self) -> None:
        """The service accepted a delivery, or refused it for a reason of the delivery's own."""
        self._failures, self.is_probed, self.is_reachable = 0, False, True

    def note_failure(self, is_reachable: bool) -> None:
        """The service gave no answer, or a server error."""
        now = self._store.now()
        self._since = min(self._since, now) if self._failures else now
        self._failures += 1
        self.is_reachable = is_reachable
        if self._failures >= self._limits.failures and now - self._since >= self._limits.milliseconds:
            self.is_probed = True

    async def publish(self) -> None:
        """Brings the stored record in line, after an attempt."""
        now, stored = self._store.now(), self._stored
        with suppress(Unavailable):
            if stored and not self.is_probed:
                self._stored = None
                await self._store.commit([], lambda transaction: OUTAGES.delete(transaction, OUTAGES.key_of(stored)))
            elif self.is_probed and not (stored and 0 <= now + _STORED_FOR - stored.expires_at < _STORED_EVERY):
                self._stored = outage = Outage(*self._name, self._since, now + _STORED_FOR)
                await self._store.commit([], lambda transaction: OUTAGES.put(transaction, outage))


async def retry_early(store: Store, queue: str) -> None:
    """Makes the retries due that only waited for their service to come back."""
    after, until = time_order(store.now()), time_order(store.now() + MAX_RETRY_DELAY + 1)
    while after < until and (rows := await store.scan(queue, after, ROWS_IN_A_STEP)):
        for keys, size in in_steps(row for row in rows if awaits_service(row.order)):
            await store.commit(keys, partial(_make_due, keys), size)
        after = rows[-1].order


def _make_due(keys: list[str], transaction: Transaction) -> None:
    now = transaction.now
    for key in keys:
        found = DELIVERIES.get(transaction, key)
        if found and found.awaits_service and not found.lease and found.not_before > now:
            DELIVERIES.put(transaction, replace(found, not_before=now, skipped_wait=found.not_before - now))
