"""Decides when a backup is due, and sees to it that one process of a deployment makes it."""

import asyncio
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from rbs_core.backup.child_process import BackupProcess
from rbs_core.backup.making import BackupJob, Outcome, describe_failure
from rbs_core.backup.repository import MARK, Repository
from rbs_core.coordination.lease import Lease
from rbs_core.files.locations.interface import LocationFailed
from rbs_core.files.ownership import NotOurs, Ownership, StoreId
from rbs_core.gateway.core import Core
from rbs_core.model import clock
from rbs_core.model.cron import Cron
from rbs_core.model.errors import CannotStart, Unavailable
from rbs_core.storage.essential import essential_writes
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_INTERRUPTED = "The last backup was interrupted, as its server stopped."


@dataclass(frozen=True)
class BackupLimits:
    """The pause after a failed backup, which doubles with each further failure."""

    first_retry: int = 30 * clock.SECOND
    longest_retry: int = clock.HOUR


class BackupState(Struct, frozen=True):
    """How a store's backups stand."""

    # When the latest backup began, or else when backups were first configured. The next due time follows from it.
    done_until: int
    last_success_at: int | None = None
    last_error: str | None = None
    # Of the attempts since the latest backup, how many failed, and when the last of them did.
    failures: int = 0
    failed_at: int = 0
    # Held while a backup is being made.
    lease: Lease | None = None


BACKUP_STATE = Table("backup-state", BackupState, key=lambda state: (), hashed=False, exported=False)
BACKUP_OWNER = Table("backup-owner", StoreId, key=lambda record: (), hashed=False, exported=False)

_KEY = BACKUP_STATE.key()


class BackupScheduler:
    """The backups of a server that has a --backup-url."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._limits = core.limits(BackupLimits)
        self._cron = Cron(core.settings.backup_cron)
        self.repository = Repository(core.settings.backup_url)
        self._ownership = Ownership(self.repository.location, MARK, BACKUP_OWNER, take_over=core.settings.take_over)
        self._turn = asyncio.Lock()
        # The lease that was read last, and when it was first read, on the monotonic clock.
        self._seen: tuple[Lease | None, float] = (None, 0.0)

    async def start(self) -> None:
        """Another store's location stops the start, and so does one that cannot work and never has.

        Otherwise the trouble of a location must not keep an app down. The next backup claims it.
        """
        try:
            await self._ownership.claim(self._core.store)
        except LocationFailed as error:
            has_worked = (await self.state()).last_success_at is not None
            if isinstance(error, NotOurs) or (error.is_lasting and not has_worked):
                raise CannotStart(describe_failure(error, self.repository)) from None
            logger.warning("%s", describe_failure(error, self.repository))
        if not await BACKUP_STATE.read(self._core.store, _KEY):
            await self._change(lambda state, now: state)

    async def state(self) -> BackupState:
        state = await BACKUP_STATE.read(self._core.store, _KEY) or BackupState(self._core.now())
        if state.lease != self._seen[0]:
            self._seen = (state.lease, time.monotonic())
        return state

    def next_at(self, state: BackupState) -> int:
        """When the next backup is due. After a time that was missed, that is in the past."""
        if not state.failures:
            return self._cron.next_after(state.done_until)
        pause = min(self._limits.first_retry << min(state.failures - 1, 20), self._limits.longest_retry)
        return min(state.failed_at + pause, self._cron.next_after(state.failed_at))

    def is_running(self, state: BackupState) -> bool:
        """Whether any process is making a backup."""
        return state.lease is not None and (
            self._turn.locked() if state.lease.holder == self._core.node.id else self._is_anothers(state.lease)
        )

    def last_error(self, state: BackupState) -> str | None:
        """What went wrong in the latest backup. A lease that nobody renews is all that a kill leaves of one."""
        lease = state.lease
        if lease is None or lease.holder == self._core.node.id or self._is_anothers(lease):
            return state.last_error
        return _INTERRUPTED

    async def back_up_if_due(self) -> None:
        """The periodic task. Every process runs it, and the lease lets one of them make each backup."""
        state, now = await self.state(), self._core.now()
        if max(state.done_until, state.failed_at) > now + clock.MINUTE:
            # The clock was set back, and backups must not pause until it has caught up.
            await self._change(lambda state, now: replace(state, done_until=now, failed_at=min(state.failed_at, now)))
        elif self.next_at(state) <= now and not self.is_running(state):
            async with self._turn:
                await self._attempt(only_if_due=True)

    async def back_up(self) -> Outcome:
        """Makes one more backup, after any that is under way."""
        async with self._turn:
            while (outcome := await self._attempt(only_if_due=False)) is None:
                while self._is_anothers((await self.state()).lease):  # noqa: ASYNC110
                    await asyncio.sleep(_POLL_SECONDS)
            return outcome

    async def _attempt(self, *, only_if_due: bool) -> Outcome | None:
        """None if another process has the lease, or has made the backup that was due."""
        node, began_at = self._core.node, self._core.now()

        def take_lease(state: BackupState, now: int) -> BackupState | None:
            if self._is_anothers(state.lease) or (only_if_due and self.next_at(state) > now):
                return None
            return replace(state, lease=node.short_lease(now))

        if not await self._change(take_lease):
            return None
        try:
            outcome = await self._make(began_at)
        except asyncio.CancelledError:
            with suppress(Unavailable):
                await self._finish(lambda state, now: replace(state, last_error=_INTERRUPTED))
            raise
        _log(outcome)
        await self._finish(lambda state, now: _after(outcome, state, began_at, now))
        return outcome

    async def _make(self, began_at: int) -> Outcome:
        settings, node, process = self._core.settings, self._core.node, BackupProcess()

        async def renew() -> None:
            if await self._change_own(lambda state, now: replace(state, lease=node.short_lease(now))):
                process.keep_alive()

        # Before the lease lapses for the other processes, if there are any.
        silent_seconds = node.lease_times.short * 0.75 / clock.SECOND if node.is_shared else None
        try:
            with node.renewing(renew):
                job = BackupJob(
                    url=settings.backup_url,
                    keep=settings.backup_keep,
                    mark=await self._ownership.claim(self._core.store),
                    now=began_at,
                    data=os.fsencode(settings.data),
                    mongo_url=settings.mongo_url,
                    files_url=settings.files_url,
                )
                return await process.run(job, silent_seconds)
        except (Unavailable, OSError) as error:
            return Outcome(error=describe_failure(error, self.repository))

    def _is_anothers(self, lease: Lease | None) -> bool:
        """Another's lease lapses once this process has seen it go unrenewed for its whole length.

        The time of day has no say, since a wrong clock would start a second backup, which prunes the first one's files.
        """
        node, (seen, seen_at) = self._core.node, self._seen
        if not node.is_shared or lease is None or lease.holder == node.id:
            return False
        return lease != seen or time.monotonic() - seen_at < node.lease_times.short / clock.SECOND

    async def _finish(self, change: Callable[[BackupState, int], BackupState]) -> None:
        await self._change_own(lambda state, now: replace(change(state, now), lease=None))

    async def _change_own(self, change: Callable[[BackupState, int], BackupState]) -> bool:
        """Changes the state only while the lease is this process's."""
        me = self._core.node.id
        return await self._change(
            lambda state, now: change(state, now) if state.lease and state.lease.holder == me else None
        )

    async def _change(self, change: Callable[[BackupState, int], BackupState | None]) -> bool:
        """Stores what `change` makes of the state and the time. False if that is None."""

        def decide(transaction: Transaction) -> bool:
            stored = BACKUP_STATE.get(transaction, _KEY)
            changed = change(stored or BackupState(transaction.now), transaction.now)
            if changed is not None and changed != stored:
                BACKUP_STATE.put(transaction, changed)
            return changed is not None

        # A full disk is no time to go without backups.
        with essential_writes():
            return await self._core.store.commit([_KEY], decide)


def _after(outcome: Outcome, state: BackupState, began_at: int, now: int) -> BackupState:
    if outcome.backup is None:
        return replace(state, last_error=outcome.error, failures=state.failures + 1, failed_at=now)
    return BackupState(began_at, state.last_success_at if outcome.error else began_at, outcome.error)


def _log(outcome: Outcome) -> None:
    for warning in outcome.warnings:
        logger.warning("%s", warning)
    if outcome.backup is None:
        logger.error("A backup failed, and will be tried again. %s", outcome.error)
    elif outcome.error:
        logger.error("%s", outcome.error)
    else:
        logger.info("Made the backup %s.", outcome.backup.name)
