"""Sends the waiting changes of one document one after the other, and stores all their outcomes in one commit.

The lease of a streak's first delivery covers its `followers`, which stay parked. Before each is sent, a checkpoint says
how many were accepted, so whoever takes over from a dead process goes on with the one that was under way. If the
checkpoint is lost as well, the streak is repeated from its start.
"""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from rbs_core.concurrency.time_slice import TimeSlice
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit
from rbs_core.model.errors import Unavailable
from rbs_core.services.events import deliveries
from rbs_core.services.events.compact_payloads import expand_payload
from rbs_core.services.events.deliveries import DELIVERIES, ORDERING_KEYS, Delivery
from rbs_core.storage.transaction import Transaction, in_steps

MAX_FOLLOWERS = 400

# A slow subscriber takes few changes in a streak, so few are read at first.
_FIRST_READ = 8
# With 64 deliveries under way, that is the 32 MiB which they may hold.
_BYTES_IN_A_READ = 512 << 10


@dataclass(frozen=True)
class StreakLimits:
    """How long a streak goes on."""

    # Then it gives up its turn, so that busy documents hold back no other delivery.
    seconds: float = 0.25


class Outcome(NamedTuple):
    """How one attempt went, and how to store that."""

    commit: Commit[None]
    is_accepted: bool = False


class Streaks:
    """Makes the attempts at a leased delivery and at those that follow it."""

    def __init__(self, core: Core) -> None:
        self._store = core.store
        self._checkpoints = core.checkpoints
        self._limits = core.limits(StreakLimits)

    async def send(self, first: Delivery, attempt: Callable[[Delivery], Awaitable[Outcome]]) -> Commit[None]:
        """Goes on until one is not accepted, none is left or the time is up. Gives the outcomes to commit."""
        ends_at = time.monotonic() + self._limits.seconds
        async with aclosing(self._followers(first)) as followers:
            last = await self._resume(first, followers)
            outcome = await attempt(last)
            # A follower is sent only once its checkpoint is kept. Without one, the commit does that job.
            with suppress(Unavailable):
                while outcome.is_accepted and (following := await anext(followers, None)):
                    if following.not_before > self._store.now():
                        break
                    accepted = following.place - first.place
                    # A higher count, or a long pause, means that this process froze and another has taken over.
                    if await self._checkpoints.advance(first.id, accepted) > accepted or time.monotonic() > ends_at:
                        break
                    outcome, last = await attempt(following), following
        keys = {first.key, *outcome.commit.keys}
        return Commit(keys, partial(self._store_outcomes, first, last, outcome.commit), outcome.commit.size)

    async def _resume(self, first: Delivery, followers: AsyncGenerator[Delivery, None]) -> Delivery:
        """Passes over those that the service accepted in a streak that was cut off."""
        accepted, delivery, time_slice = 0, first, TimeSlice()
        if first.cut_off_streaks:
            with suppress(Unavailable):
                accepted = await self._checkpoints.advance(first.id, 0)
        for _ in range(accepted):
            delivery = await anext(followers, delivery)
            await time_slice.yield_if_over()
        return delivery

    async def _followers(self, first: Delivery) -> AsyncGenerator[Delivery, None]:
        """Each as it is to be sent. They end early at one that is much larger than the first."""
        most_bytes = max(_BYTES_IN_A_READ, 2 * first.size)
        unread = [deliveries.key_at(first, first.place + step) for step in range(1, first.followers + 1)]
        before, count = first, _FIRST_READ
        while unread:
            keys, unread, count = unread[:count], unread[count:], count * 4
            rows = {row.key: row for row in await self._store.metadata_of(keys)}
            if len(rows) < len(keys):
                return
            for step, size in in_steps((rows[key] for key in keys), most_bytes):
                found = await DELIVERIES.read_many(self._store, step) if size <= most_bytes else {}
                if len(found) < len(step):
                    return
                for parked in found.values():
                    following = released(parked, before)
                    before = replace(following, attempts=following.attempts + 1)
                    yield before

    def _store_outcomes(self, first: Delivery, last: Delivery, outcome: Commit[None], transaction: Transaction) -> None:
        if not deliveries.is_still_leased(transaction, first):
            return
        if last is not first:
            assert first.lease is not None
            for place in range(first.place, last.place):
                DELIVERIES.delete(transaction, deliveries.key_at(first, place))
            deliveries.lease(transaction, last, first.lease)
        outcome.decide(transaction)
        transaction.after_commit(partial(self._checkpoints.forget, first.id))


def released(parked: Delivery, before: Delivery) -> Delivery:
    """A parked delivery as it is once its turn has come.

    Each streak that was cut off may have sent it, so its attempt's number must rise past those. No limit counts them.
    """
    cut_off = tuple(last_place for last_place in before.cut_off_streaks if last_place >= parked.place)
    return replace(
        parked,
        is_parked=False,
        payload=expand_payload(parked.payload, before.payload),
        cut_off_streaks=cut_off,
        attempts=len(cut_off),
        uncounted_attempts=len(cut_off),
    )


def with_followers(transaction: Transaction, delivery: Delivery) -> Delivery:
    """Lets a document's change begin a streak with those that are parked behind it."""
    waiting = ORDERING_KEYS.get(transaction, delivery.ordering_key)
    if waiting is None or not delivery.has_unlimited_retries or delivery.instance_id:
        return delivery
    return replace(delivery, followers=min(waiting.next_place - delivery.place - 1, MAX_FOLLOWERS))
