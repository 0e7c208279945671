"""A timeout that does not hold a moment in which this process was busy against whoever it waits for."""

import asyncio
from types import TracebackType

_SLICES = 5


class SlicedTimeout:
    """As `asyncio.timeout`, but the time passes in slices, so that a stall of the event loop uses up only one."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._loop = asyncio.get_running_loop()
        self._timeout = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._wait(_SLICES)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        try:
            await self._timeout.__aexit__(kind, error, traceback)
        except TimeoutError:
            raise TimeoutError(f"no answer within {self._seconds:.2f} s") from None

    def _wait(self, slices: int) -> None:
        if slices:
            self._timer = self._loop.call_later(self._seconds / _SLICES, self._wait, slices - 1)
        else:
            self._timeout.reschedule(self._loop.time())
