"""Makes the service slow, or makes it fail."""

import asyncio
from collections.abc import Awaitable, Callable
from random import Random
from typing import Literal

from aiohttp import web

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
Misbehaviour = Literal["slow", "fail", "hang up"]

_SLOWEST_SECONDS = 3


class Service:
    """Stands before the service's handler, and passes every call on while it has no `misbehaviour`."""

    def __init__(self, seed: int) -> None:
        self.misbehaviour: Misbehaviour | None = None
        self._random = Random(seed)

    def wrap(self, handler: Handler) -> Handler:
        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            misbehaviour = self.misbehaviour
            if misbehaviour is None:
                return await handler(request)
            if misbehaviour == "slow":
                response = await handler(request)
                await asyncio.sleep(self._random.uniform(0, _SLOWEST_SECONDS))
                return response
            # Core cannot know whether a service that failed has done its work.
            if self._random.random() < 0.5:
                await handler(request)
            if misbehaviour == "hang up" and request.transport:
                request.transport.abort()
            return web.Response(status=self._random.choice((500, 502, 503)))

        return handle
