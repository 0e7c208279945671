"""One thread that runs blocking calls in order. A round trip costs a third of what a ThreadPoolExecutor's does."""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from msgspec import Struct

T = TypeVar("T")

_MOST_SECONDS_TO_START = 0.001


class _Work(Struct):
    future: asyncio.Future[Any]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    # It is held until the thread has taken the work.
    unstarted: "threading.Lock"


class WorkerThread:
    """Serves the event loop that it was made on, until it is closed."""

    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: SimpleQueue[_Work | None] = SimpleQueue()
        self._under_way = 0
        self._is_closed = False
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    @property
    def is_idle(self) -> bool:
        """Whether all work has ended, also that which nobody waits for any more."""
        return not self._under_way

    def run(self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        """The outcome of `work`. It runs even if the future is cancelled."""
        if self._is_closed:
            raise RuntimeError(f"the thread {self._thread.name} is closed")
        future, unstarted = self._loop.create_future(), threading.Lock()
        unstarted.acquire()
        self._under_way += 1
        self._queue.put(_Work(future, work, arguments, unstarted))
        if self._under_way == 1:
            # A busy loop would keep the interpreter's lock, and the work would begin only once the loop has no more.
            unstarted.acquire(timeout=_MOST_SECONDS_TO_START)
        return future

    def close(self) -> None:
        """Blocks until the queued work is done."""
        self._is_closed = True
        self._queue.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while work := self._queue.get():
            work.unstarted.release()
            self._do(work)
            # An idle thread must not keep the last arguments in memory.
            del work

    def _do(self, work: _Work) -> None:
        future = work.future
        try:
            result = work.function(*work.arguments)
        except Exception as error:
            self._loop.call_soon_threadsafe(self._finish, future, future.set_exception, error)
        else:
            self._loop.call_soon_threadsafe(self._finish, future, future.set_result, result)

    def _finish(self, future: asyncio.Future[Any], settle: Callable[[Any], None], outcome: Any) -> None:
        self._under_way -= 1
        if not future.cancelled():
            settle(outcome)
