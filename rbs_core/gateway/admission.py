"""Limits how many calls of one kind run at once, so that the server recovers soon after a flood.

One limit on all calls cannot do that: 5,000 reads are half a second's work, and 5,000 queries may be a minute's.
"""

import asyncio
import sys
import time
from collections import defaultdict, deque
from dataclasses import dataclass

from rbs_core.model.errors import Overloaded
from rbs_core.project.call import Call


@dataclass(frozen=True)
class AdmissionLimits:
    """For each kind of call in each project."""

    max_running: int = 500
    # More would seldom get their turn in time, and would only be refused later.
    max_waiting: int = 1500
    max_wait_seconds: float = 1.0


class ConcurrencyLimit:
    """A context manager in which only so many calls run at once. A further one waits briefly, and is then refused.

    While the queue is full, and for as long as a wait after one has timed out, calls are refused without waiting.
    """

    def __init__(self, limits: AdmissionLimits) -> None:
        self._limits = limits
        self._running = 0
        # Oldest first. It is empty unless all slots are taken.
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._refusing_until = 0.0

    async def __aenter__(self) -> None:
        if not self.enter_at_once():
            await self.wait_to_enter()

    async def __aexit__(self, *_: object) -> None:
        self.leave()

    def enter_at_once(self) -> bool:
        """Takes a slot if one is free."""
        if self._running >= self._limits.max_running:
            return False
        self._running += 1
        return True

    async def wait_to_enter(self) -> None:
        """For a call that found no free slot. It takes the next, or raises Overloaded."""
        may_wait = len(self._waiting) < self._limits.max_waiting and time.monotonic() >= self._refusing_until
        if not may_wait or not await self._wait():
            running = self._limits.max_running
            raise Overloaded(f"the server is overloaded: {running} calls like this one are running; try again")

    def leave(self) -> None:
        """Passes a slot on to the call that has waited longest."""
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return
        self._running -= 1

    async def _wait(self) -> bool:
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        try:
            async with asyncio.timeout(self._limits.max_wait_seconds):
                await turn
        except (TimeoutError, asyncio.CancelledError) as error:
            if not turn.cancelled():
                self.leave()
            while self._waiting and self._waiting[0].done():
                self._waiting.popleft()
            if isinstance(error, asyncio.CancelledError):
                raise
            self._refusing_until = time.monotonic() + self._limits.max_wait_seconds
            return False
        return True


class Admission:
    """Gives each of core's actions its own limit in each project, so that a flood of one leaves room for others."""

    def __init__(self, limits: AdmissionLimits) -> None:
        self._by_kind: dict[tuple[str, str], ConcurrencyLimit] = defaultdict(lambda: ConcurrencyLimit(limits))
        self._unbounded = ConcurrencyLimit(AdmissionLimits(max_running=sys.maxsize))

    def limit_for(self, call: Call) -> ConcurrencyLimit:
        """What a planned call must run within. The services package limits a service's requests and gets itself."""
        if call.action.is_cores:
            return self._by_kind[call.project.id, call.action.name]
        return self._by_kind[call.project.id, "events"] if call.action.type == "event" else self._unbounded
