"""Calls back once a moment on the wall clock has passed."""

import asyncio
import math
from collections.abc import Callable

from rbs_core.model import clock

# Moments that lie close together share one call.
_SHORTEST_WAIT_SECONDS = 0.25
# The loop's timers do not follow a wall clock that is set.
_LONGEST_WAIT_SECONDS = 30


class WallClockTimer:
    """Calls back once the earliest moment that it was given has passed. It holds its callback only while it is set."""

    def __init__(self, now: clock.Clock) -> None:
        self._now = now
        self._moment = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def bring_forward(self, moment: float, on_passed: Callable[[], None]) -> None:
        """Sets the timer to a moment, unless it is set to an earlier one."""
        if moment < self._moment:
            self._moment = moment
            self._wait(on_passed)

    def cancel(self) -> None:
        """Forgets the moment. The timer can be set again."""
        if self._timer:
            self._timer.cancel()
        self._moment, self._timer = math.inf, None

    def _wait(self, on_passed: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        left = min(self._moment - self._now(), _LONGEST_WAIT_SECONDS * clock.SECOND) / clock.SECOND
        when = loop.time() + max(left, _SHORTEST_WAIT_SECONDS)
        if self._timer:
            self._timer.cancel()
            when = min(when, self._timer.when())
        self._timer = loop.call_at(when, self._wake, on_passed)

    def _wake(self, on_passed: Callable[[], None]) -> None:
        self._timer = None
        if self._now() > self._moment:
            self.cancel()
            on_passed()
        else:
            self._wait(on_passed)
