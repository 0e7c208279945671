"""Lets equal windows share the read that replaces a document which has left them all."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable

from rbs_core.documents.queries.progress import Match

# So many results are kept at once, and each for so long.
_MAX_READS = 16
_KEPT_SECONDS = 0.25


class SharedReads:
    """The latest results of the queries of one audience, for watches whose callers may read every document.

    A result is as good as a watch's own read if it holds every update that the watch has been given, and is no older
    than what the watch has read before. The audience sees to the first, by clearing it before it hands updates out.
    """

    def __init__(self) -> None:
        # Each with the moment at which it began. Its result is None if it failed.
        self._reads: dict[Hashable, tuple[float, asyncio.Future[list[Match] | None]]] = {}

    def clear(self) -> None:
        self._reads.clear()

    async def get(self, key: Hashable, began_after: float, read: Callable[[], Awaitable[list[Match]]]) -> list[Match]:
        """The result of `read`, or of one with the same key that began after a moment of the monotonic clock."""
        began_at, shared = self._reads.get(key, (0.0, None))
        if shared and began_at > began_after:
            matches = shared.result() if shared.done() else await asyncio.shield(shared)
            if matches is not None:
                return matches
        loop, matches = asyncio.get_running_loop(), None
        result: asyncio.Future[list[Match] | None] = loop.create_future()
        if len(self._reads) < _MAX_READS:
            if not self._reads:
                loop.call_later(_KEPT_SECONDS, self.clear)
            self._reads[key] = time.monotonic(), result
        try:
            matches = await read()
            return matches
        finally:
            result.set_result(matches)
