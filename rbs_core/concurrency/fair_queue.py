"""Shares the event loop among jobs of any size, so that a long one delays neither a short one nor other calls."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Hashable, Iterable, Iterator

logger = logging.getLogger(__name__)

# A call to a database takes many short turns of the loop, and would otherwise wait for a slice in each.
_TURNS_BETWEEN_SLICES = 8
_SHORTEST_SLICE_SECONDS = 0.001
_LONGEST_SLICE_SECONDS = 0.008
# A task that is woken does its work after the slice, where that cannot be timed.
_SECONDS_FOR_A_TASK = 0.0003

# A generator that does one short step each time that it is advanced.
Job = Iterator[None]


class FairQueue:
    """Runs one step of each job in turn, for one slice every few turns of the loop.

    A slice is half of what the loop has just spent on other things, within bounds, so a busy loop cannot starve them.
    """

    def __init__(self) -> None:
        self._jobs: deque[Job] = deque()
        self._sleepers: dict[Hashable, deque[asyncio.Future[None]]] = {}
        self._slice_ends_at = 0.0

    def add(self, job: Job) -> None:
        """Starts a job in the loop's next turn."""
        if not self._jobs:
            self._loop = asyncio.get_running_loop()
            self._loop.call_soon(self._run_slice, time.monotonic())
        self._jobs.append(job)

    def wake(self, group: Hashable, sleepers: Iterable[asyncio.Future[None]]) -> None:
        """Resolves futures in order, a few in each turn. Those of one group count as one job."""
        if group not in self._sleepers:
            self._sleepers[group] = deque()
            self.add(self._wake_all(group))
        self._sleepers[group].extend(sleepers)

    async def turn(self, group: Hashable) -> None:
        """Waits behind the group's other tasks, so that thousands of them do not all go on in one turn of the loop."""
        woken = asyncio.get_running_loop().create_future()
        self.wake(group, [woken])
        await woken

    def _wake_all(self, group: Hashable) -> Job:
        sleepers = self._sleepers[group]
        while sleepers:
            if not (sleeper := sleepers.popleft()).done():
                sleeper.set_result(None)
                self._slice_ends_at -= _SECONDS_FOR_A_TASK
            yield
        del self._sleepers[group]

    def _let_others_run(self, since: float, turns: int) -> None:
        if turns > 1 and time.monotonic() - since < _SHORTEST_SLICE_SECONDS:
            self._loop.call_soon(self._let_others_run, since, turns - 1)
        else:
            self._run_slice(since)

    def _run_slice(self, queued_at: float) -> None:
        now = time.monotonic()
        self._slice_ends_at = now + min(max((now - queued_at) / 2, _SHORTEST_SLICE_SECONDS), _LONGEST_SLICE_SECONDS)
        while self._jobs and now < self._slice_ends_at:
            try:
                next(self._jobs[0])
                self._jobs.rotate(-1)
            except StopIteration:
                self._jobs.popleft()
            except Exception:
                logger.exception("A job failed.")
                self._jobs.popleft()
            now = time.monotonic()
        if self._jobs:
            self._loop.call_soon(self._let_others_run, now, _TURNS_BETWEEN_SLICES)
