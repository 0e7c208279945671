"""Sends whatever arrived while the last round trip was under way. It adds no timer."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from rbs_core.model.errors import Overloaded, Unavailable

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WAITING = 20_000
MAX_WAIT_SECONDS = 4.5


class Unreachable(Unavailable):
    """The database is down, so those who wait for the next round trip fail too, and do not pile up."""


class _Waiting(Struct):
    item: Any
    weight: float
    future: asyncio.Future[Any]
    since: float


class Batcher(Generic[Item, Result]):
    """Gathers the items of concurrent callers into one call of `send`.

    `send` gives an outcome for each of the first items, at least one; the others go again in the next round.
    An outcome that is an exception fails its item alone.
    """

    def __init__(
        self, send: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]], max_waiting: int = MAX_WAITING
    ) -> None:
        self._send = send
        self._max_waiting = max_waiting
        self._waiting: deque[_Waiting] = deque()
        self._task: asyncio.Task[None] | None = None
        # After a round that could not take all its items, the next ones take fewer, so as not to load them in vain.
        self._most = max_waiting

    def submit(self, item: Item, weight: float = 0.001) -> asyncio.Future[Result]:
        """The round trip that answers begins after this call. One round takes items up to a weight of 1."""
        if len(self._waiting) >= self._max_waiting:
            raise Overloaded(f"the server is overloaded: {self._max_waiting} calls wait for the database")
        if self._task is None:
            self._task = asyncio.get_running_loop().create_task(self._run())
        future = self._task.get_loop().create_future()
        self._waiting.append(_Waiting(item, weight, future, time.monotonic()))
        return future

    async def drain(self) -> None:
        if self._task:
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        try:
            while batch := self._take():
                await self._round(batch)
                # Those just answered get their turn, even where a round trip never had to wait.
                await asyncio.sleep(0)
        finally:
            self._task = None

    def _take(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        room, too_old = 1.0, time.monotonic() - MAX_WAIT_SECONDS
        while self._waiting and (not batch or (self._waiting[0].weight <= room and len(batch) < self._most)):
            waiting = self._waiting.popleft()
            if waiting.since < too_old:
                _answer(waiting, Overloaded("the server is overloaded: the call waited too long for the database"))
            elif not waiting.future.cancelled():
                batch.append(waiting)
                room -= waiting.weight
        return batch

    async def _round(self, batch: list[_Waiting]) -> None:
        try:
            outcomes = await self._send([waiting.item for waiting in batch])
        except Exception as error:
            if isinstance(error, Unreachable):
                batch += self._waiting
                self._waiting.clear()
            outcomes = [error] * len(batch)
        for waiting, outcome in zip(batch, outcomes, strict=False):
            _answer(waiting, outcome)
        self._most = 2 * len(outcomes) if len(outcomes) < len(batch) else min(2 * self._most, self._max_waiting)
        self._waiting.extendleft(reversed(batch[len(outcomes) :]))


def _answer(waiting: _Waiting, outcome: Any) -> None:
    if waiting.future.cancelled():
        return
    if isinstance(outcome, Exception):
        waiting.future.set_exception(outcome)
    else:
        waiting.future.set_result(outcome)
