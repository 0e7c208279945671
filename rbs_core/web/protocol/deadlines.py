"""Notices a client that sends its request or reads its reply too slowly, or that has gone quiet."""

import asyncio
import time
from collections.abc import Callable

from rbs_core.web.protocol.limits import HttpLimits


class TransferDeadline:
    """Calls `on_too_slow` when a transfer falls below the least rate. `progress` gives a number of bytes that grows."""

    __slots__ = ("_credited", "_limits", "_on_too_slow", "_progress", "_timer")

    def __init__(self, limits: HttpLimits, progress: Callable[[], int], on_too_slow: Callable[[], None]) -> None:
        self._limits = limits
        self._progress = progress
        self._on_too_slow = on_too_slow
        self._wait(limits.grace_seconds)

    def stop(self) -> None:
        self._timer.cancel()

    def _wait(self, seconds: float) -> None:
        self._credited = self._progress()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._check)

    def _check(self) -> None:
        earned_seconds = (self._progress() - self._credited) / self._limits.min_bytes_per_second
        if earned_seconds >= 1:
            self._wait(min(earned_seconds, self._limits.grace_seconds))
        else:
            self._on_too_slow()


class IdleDeadline:
    """Calls `on_idle` so many seconds after the last `start`, unless `is_idle` is cleared. One timer serves many."""

    __slots__ = ("_on_idle", "_seconds", "_since", "_timer", "is_idle")

    def __init__(self, seconds: float, on_idle: Callable[[], None]) -> None:
        self._seconds = seconds
        self._on_idle = on_idle
        self._timer: asyncio.TimerHandle | None = None
        self.is_idle = False

    def start(self) -> None:
        self.is_idle, self._since = True, time.monotonic()
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self._check)

    def close(self) -> None:
        """Ends it for good, and lets go of `on_idle`, which would keep its owner in a reference cycle."""
        if self._timer:
            self._timer.cancel()
        self.is_idle, self._on_idle = False, lambda: None

    def _check(self) -> None:
        self._timer = None
        if not self.is_idle:
            return
        if (seconds := self._since + self._seconds - time.monotonic()) > 0:
            # The loop's timers count in whole milliseconds.
            self._timer = asyncio.get_running_loop().call_later(seconds + 0.001, self._check)
        else:
            self._on_idle()
