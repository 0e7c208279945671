"""An ordinary aiohttp service that does next to nothing, and notes when its events arrive."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import msgspec
import uvloop
from aiohttp import web
from msgspec import Struct

from tests.support.command import CHECKOUT
from tests.support.waiting import eventually
from tools.children import Child
from tools.databases import HOST, free_port


class Arrivals(Struct):
    """The events since the last reset. Times are those of `time.time`, which all processes share."""

    count: int = 0
    repeats: int = 0
    first_at: float = 0
    last_at: float = 0


class Handlers:
    def __init__(self) -> None:
        self._arrivals = Arrivals()
        self._seen: set[str] = set()

    async def answer(self, request: web.Request) -> web.Response:
        return web.json_response({"data": await request.json()})

    async def take_event(self, request: web.Request) -> web.Response:
        await request.json()
        delivery_id, arrivals = request.headers["X-Rbs-DeliveryId"], self._arrivals
        if delivery_id in self._seen:
            arrivals.repeats += 1
        else:
            self._seen.add(delivery_id)
            arrivals.count += 1
            arrivals.last_at = time.time()
            arrivals.first_at = arrivals.first_at or arrivals.last_at
        return web.Response(status=204)

    async def report(self, request: web.Request) -> web.Response:
        return web.Response(body=msgspec.json.encode(self._arrivals))

    async def reset(self, request: web.Request) -> web.Response:
        self._arrivals, self._seen = Arrivals(), set()
        return web.Response(status=204)


class TrivialService:
    """The benchmark's handle on the service's process."""

    def __init__(self, url: str, http: httpx.Client) -> None:
        self.handler = f"{url}/actions"
        self.event_handler = f"{url}/events"
        self._arrivals_url = f"{url}/arrivals"
        self._http = http

    def arrivals(self) -> Arrivals:
        return msgspec.json.decode(self._http.get(self._arrivals_url).content, type=Arrivals)

    def reset(self) -> None:
        self._http.delete(self._arrivals_url)

    def is_up(self) -> bool:
        with suppress(httpx.ConnectError):
            return self._http.get(self._arrivals_url).is_success
        return False


@contextmanager
def trivial_service(port: int = 0) -> Iterator[TrivialService]:
    port = port or free_port()
    process = Child([sys.executable, "-m", "benchmarks.trivial_service", str(port)], cwd=CHECKOUT)
    try:
        with httpx.Client(trust_env=False, timeout=30) as http:
            service = TrivialService(f"http://{HOST}:{port}", http)
            eventually(service.is_up, seconds=30)
            yield service
    finally:
        process.kill()


def serve(port: int) -> None:
    app, handlers = web.Application(), Handlers()
    app.router.add_post("/actions", handlers.answer)
    app.router.add_post("/events", handlers.take_event)
    app.router.add_get("/arrivals", handlers.report)
    app.router.add_delete("/arrivals", handlers.reset)
    web.run_app(app, host=HOST, port=port, access_log=None, print=None, loop=uvloop.new_event_loop())


if __name__ == "__main__":
    serve(int(sys.argv[1]))
