"""An event for later is neither early nor lost, and is never sent once it has been cancelled."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from math import inf
from random import Random
from time import time

from msgspec import Struct

from torture.core import Core
from torture.features.feature import Feature, Operation
from torture.history import History
from torture.project import REMINDER
from torture.versions import Documents


class Reminder(Struct):
    """Its times are of the wall clock."""

    counted_as = "events for later"

    op: str
    began: float
    due: float
    is_acknowledged: bool = False
    # Whether a cancel was sent, when it was answered, and what it said.
    may_be_cancelled: bool = False
    cancel_ended: float = inf
    is_cancelled: bool = False


class LaterEvents(Feature):
    def operations(self) -> dict[Operation, float]:
        return {self._schedule_and_perhaps_cancel: 1}

    def is_warm(self) -> bool:
        return any(reminder.is_cancelled for reminder in self._history.all(Reminder))

    async def probe(self, core: Core) -> None:
        await self._schedule(core, 0)

    async def _schedule_and_perhaps_cancel(self, random: Random, cores: Sequence[Core]) -> None:
        seconds = random.uniform(0, 3)
        reminder = await self._schedule(cores[0], seconds)
        if random.random() < 0.5:
            # Half of the cancels race with the delivery.
            await asyncio.sleep(random.choice((0, reminder.due - time() + random.uniform(-0.05, 0.05))))
            reminder.may_be_cancelled = True
            reply = await self._client.admin(cores[-1], "CANCEL_EVENT", {"key": reminder.op})
            reminder.cancel_ended = time()
            reminder.may_be_cancelled = reminder.is_cancelled = reply.response["cancelled"]

    async def _schedule(self, core: Core, seconds: float) -> Reminder:
        reminder = self._history.add(Reminder(next(self._names), time(), time() + seconds))
        at = datetime.fromtimestamp(reminder.due, UTC).isoformat()
        event = {"action": REMINDER, "payload": {"op": reminder.op}, "at": at, "key": reminder.op}
        await self._client.admin(core, "SCHEDULE_EVENT", event)
        reminder.is_acknowledged = True
        return reminder


def later_events_come_on_time(history: History, documents: Documents) -> Iterator[str]:
    arrivals = history.arrivals_by_op(REMINDER)
    for reminder in history.all(Reminder):
        found = arrivals[reminder.op]
        if found and history.is_early(found[0].at, reminder.due, reminder.began, found[0].at):
            yield f"the event {reminder.op} came {reminder.due - found[0].at:.2f} s early"
        if reminder.is_acknowledged and not reminder.may_be_cancelled and not found:
            yield f"the event {reminder.op} was acknowledged and never arrived"
        if len({arrival.delivery_id for arrival in found}) > 1:
            yield f"the event {reminder.op} arrived under several delivery ids"


def cancelled_events_never_come(history: History, documents: Documents) -> Iterator[str]:
    arrivals = history.arrivals_by_op(REMINDER)
    for reminder in history.all(Reminder):
        if reminder.is_cancelled and arrivals[reminder.op]:
            yield f"the event {reminder.op} was cancelled, and arrived"
        answered_at = reminder.cancel_ended
        if not reminder.is_cancelled and history.is_early(answered_at, reminder.due, reminder.began, answered_at):
            yield f"the event {reminder.op} could not be cancelled, though it was not due yet"
