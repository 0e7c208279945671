"""Shows that the processes work again. It cannot wait for the end, as a later kill would mend one that is stuck."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic

from torture.client import Unanswered, until_answered
from torture.core import Core
from torture.history import Event, History, Recovery
from torture.load import Load
from torture.project import COUNTERS, ITEMS, NOTES

# So that a probe which is given up has surely taken longer than is allowed.
_GRACE_SECONDS = 0.1


class Probes:
    """Each gives the seconds that the slowest process took."""

    def __init__(self, load: Load, history: History) -> None:
        self._operations = load.operations
        self._load = load
        self._watchers = load.watchers
        self._history = history
        self._names = (f"probe{number}" for number in itertools.count(1))

    async def serve(self, cores: Sequence[Core], after: str, allowed: float) -> float:
        """Each process must write and read every note, since a dead one may have held any of them."""

        async def write_and_read(core: Core, path: str) -> None:
            await self._operations.put(core, path)
            await self._operations.read(core, path)

        async def probe(core: Core) -> None:
            await asyncio.gather(*(until_answered(partial(write_and_read, core, path), allowed) for path in NOTES))

        return await self._time(probe, cores, "serve", after, allowed)

    async def answer(self, cores: Sequence[Core], during: str, allowed: float) -> float:
        """A process that cannot store a write must say so, and not leave its caller waiting."""

        async def probe(core: Core) -> None:
            with suppress(Unanswered):
                await self._operations.put(core, NOTES[0])

        return await self._time(probe, cores, "answer", during, allowed)

    async def deliver(self, cores: Sequence[Core], after: str, allowed: float) -> float:
        """Each process must acknowledge every other kind of call, and its event and change must arrive.

        So no promise is kept only because all the calls that could break it were refused.
        """

        async def probe(core: Core) -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(allowed + _GRACE_SECONDS):
                    await self._deliver_through(core)

        return await self._time(probe, cores, "deliver", after, allowed)

    async def drain(self, since: float, after: str, allowed: float) -> float:
        """All events that were acknowledged so far must arrive, and the changes of the writes that began since then."""
        history, began = self._history, monotonic()
        events = [event for event in history.events.values() if event.is_acknowledged]
        tokens = {token for write in history.writes if write.began >= since for token in write.tokens}
        while True:
            events = [event for event in events if not event.delivery_ids]
            tokens -= {change.token for change in history.changes}
            if not (events or tokens) or monotonic() > began + allowed:
                break
            await asyncio.sleep(0.2)
        history.recoveries.append(Recovery("the deployment", after, monotonic() - began, allowed, "drain"))
        return monotonic() - began

    async def _deliver_through(self, core: Core) -> None:
        earlier = len(self._history.changes)
        while not (sent := await self._send_each_kind(core)):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        item, event = sent
        while not (  # noqa: ASYNC110
            event.delivery_ids
            and any(change.path == item for change in self._history.changes[earlier:])
            and self._watchers[core].has_got(item)
        ):
            await asyncio.sleep(0.05)

    async def _send_each_kind(self, core: Core) -> tuple[str, Event] | None:
        """Gives a new item and an event, if every call was acknowledged."""
        do, name = self._operations, next(self._names)
        item = f"{ITEMS}/{name}"
        with suppress(Unanswered):
            await do.batch(core, [item, f"{item}b"])
            await do.log_in_and_out([core], name, all_tokens=False)
            await self._load.probe(core)
            increment = await do.increment([core], COUNTERS[0], answers=1)
            event = await do.event([core], is_keyed=False)
            if increment.is_acknowledged and event.is_acknowledged:
                return item, event
        return None

    async def _time(
        self, probe: Callable[[Core], Awaitable[None]], cores: Sequence[Core], task: str, after: str, allowed: float
    ) -> float:
        async def timed(core: Core) -> float:
            began = monotonic()
            await probe(core)
            recovery = Recovery(core.name, after, monotonic() - began, allowed, task)
            self._history.recoveries.append(recovery)
            return recovery.seconds

        return max(await asyncio.gather(*map(timed, cores)), default=0)
