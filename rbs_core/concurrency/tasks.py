"""Starts, wakes and ends background work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from itertools import islice
from typing import Any, TypeVar

from rbs_core.model.errors import Unavailable

logger = logging.getLogger(__name__)

T = TypeVar("T")
Result = TypeVar("Result")

_AT_ONCE = 10


async def map_in_steps(run: Callable[[T], Awaitable[Result]], items: Iterable[T]) -> list[Result]:
    """Runs a function on a few items at once, so that their commits share round trips.

    The first failure is raised once the others of its step have ended.
    """
    results: list[Result] = []
    remaining = iter(items)
    while step := list(islice(remaining, _AT_ONCE)):
        for outcome in await asyncio.gather(*map(run, step), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            results.append(outcome)
    return results


class Alarm:
    """Lets a task sleep until it is woken, or for so long. A wake-up that comes before the sleep is not lost."""

    def __init__(self) -> None:
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self._woken.set()

    async def sleep(self, seconds: float) -> None:
        timer = asyncio.get_running_loop().call_later(seconds, self._woken.set)
        try:
            await self._woken.wait()
        finally:
            timer.cancel()
        self._woken.clear()


class Tasks:
    """Work that goes on after whoever started it has moved on."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._ended)

    async def finish(self, seconds: float) -> None:
        """Cancels what has not ended by then."""
        if self._running and seconds:
            await asyncio.wait(self._running, timeout=seconds)
        for task in self._running:
            task.cancel()
        if self._running:
            await asyncio.wait(self._running, timeout=2)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, Unavailable):
            logger.error("A background task failed.", exc_info=error)
