"""Records what core sends: events and changes to a service, and frames to watchers."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from time import time

import aiohttp
from aiohttp import web

from tools.databases import HOST
from torture.client import Client
from torture.core import Core
from torture.history import Arrival, Change, Data, History, Watch
from torture.project import CHANGED, EVENT, ITEMS, SESSIONS, SLOW_TICK
from torture.service_faults import Service

# Longer than from one due time to the next.
_SLOW_RUN_SECONDS = 1.3

QUERIES: dict[str, Data] = {
    "/notes": {"path": "/notes", "where": {"open": {"EQ": True}}},
    "/counters": {"path": "/counters"},
    ITEMS: {"path": ITEMS},
}


@asynccontextmanager
async def serving_as_the_service(history: History, service: Service) -> AsyncIterator[str]:
    """Gives the handler's URL."""

    async def take(request: web.BaseRequest) -> web.Response:
        try:
            body, delivery_id = await request.json(), request.headers["x-rbs-deliveryid"]
        except ConnectionError:
            return web.Response(status=400)
        action = request.headers["x-rbs-action"]
        if action == EVENT:
            history.events[body["op"]].delivery_ids.append(delivery_id)
        elif action == CHANGED and not body["path"].startswith(SESSIONS):
            fields = (body[name] for name in ("path", "type", "oldData", "data", "updateToken"))
            history.changes.append(Change(delivery_id, *fields))
        else:
            arrival = Arrival(action, delivery_id, body, time())
            if due := request.headers.get("x-rbs-scheduled-at"):
                arrival.due = datetime.fromisoformat(due).timestamp()
            history.arrivals.append(arrival)
            if action == SLOW_TICK:
                await asyncio.sleep(_SLOW_RUN_SECONDS)
            arrival.answered_at = time()
        return web.json_response({})

    runner = web.ServerRunner(web.Server(service.wrap(take)), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, 0).start()
        yield f"http://{HOST}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


class Watcher:
    """Watches every query on one process. When its socket closes it connects again, and starts with nothing."""

    def __init__(self, client: Client, core: Core, history: History) -> None:
        self._client = client
        self._core = core
        self._history = history
        # Those of the open connection whose snapshot is complete.
        self._following: dict[str, Watch] = {}

    async def run(self) -> None:
        while True:
            with suppress(aiohttp.ClientError, ConnectionError, TimeoutError):
                await self._watch()
            for watch in self._following.values():
                watch.query = None
            self._following = {}
            await asyncio.sleep(0.25)

    async def ask_queries(self) -> None:
        for path, query in QUERIES.items():
            documents = await self._client.query(self._core, query)
            if watch := self._following.get(path):
                watch.query = {document["path"]: document["updateToken"] for document in documents}

    def has_got(self, item: str) -> bool:
        watch = self._following.get(ITEMS)
        return watch is not None and any(path == item for path, _ in reversed(watch.frames))

    @property
    def has_every_answer(self) -> bool:
        return all(path in self._following and self._following[path].query is not None for path in QUERIES)

    async def _watch(self) -> None:
        watches: dict[str, Watch] = {}
        async for frame in self._client.watch(self._core, QUERIES):
            if (path := frame["id"]) not in watches:
                watches[path] = Watch(self._core.name, path)
                self._history.watches.append(watches[path])
            self._record(watches[path], frame)

    def _record(self, watch: Watch, frame: Data) -> None:
        if frame["type"] == "snapshot":
            watch.frames += [(document["path"], document["updateToken"]) for document in frame["documents"]]
            watch.snapshot_size = len(watch.frames)
            if frame["complete"]:
                self._following[watch.path] = watch
        else:
            watch.frames.append((frame["path"], frame["document"]["updateToken"] if frame["change"] == "SET" else None))
