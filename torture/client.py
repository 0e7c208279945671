"""Calls a process, and tells an answer from the lack of one."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

import aiohttp

from torture.core import Core
from torture.history import Data, History
from torture.project import PROJECT


class Unanswered(Exception):
    """The call may have taken effect, or may yet."""


class Unavailable(Unanswered):
    """A 503."""


@dataclass
class Reply:
    """The status and response of the only element, or else of the HTTP reply."""

    status: int
    response: Any


class Client:
    def __init__(self, http: aiohttp.ClientSession, history: History) -> None:
        self.http = http
        self.token = ""
        self.admin_token = ""
        self.under_way: Counter[Core] = Counter()
        self._history = history

    async def log_in(self, core: Core) -> Data:
        tokens: Data = (await self.public(core, "anonymous-auth", projectId=PROJECT, ttlInSeconds="86400")).response
        return tokens

    async def public(self, core: Core, route: str, *, also: Collection[int] = (), **params: str) -> Reply:
        return await self._request(core, "GET", f"/public/{route}", also, params=params)

    async def send(
        self,
        core: Core,
        action: str,
        payload: Data,
        *,
        key: str = "",
        token: str | None = "",
        also: Collection[int] = (),
    ) -> Reply:
        """Any status but a success, a 503 or one of `also` is a surprise. With None for a token, it sends none."""
        headers = {} if token is None else {"authorization": token or self.token}
        headers |= {"idempotency-key": key} if key else {}
        return await self._request(core, "POST", _route("user", action), also, json=payload, headers=headers)

    async def admin(self, core: Core, action: str, payload: Data, *, also: Collection[int] = ()) -> Reply:
        headers = {"authorization": self.admin_token}
        return await self._request(core, "POST", _route("admin", action), also, json=payload, headers=headers)

    async def query(self, core: Core, query: Data) -> list[Data]:
        return await self.pages(core, "QUERY_DOCUMENTS", query)

    async def pages(self, core: Core, action: str, payload: Data, *, as_admin: bool = False) -> list[Data]:
        found: list[Data] = []
        while True:
            page = (await (self.admin if as_admin else self.send)(core, action, payload)).response
            found += page["data"]
            if not page["_paginationToken"]:
                return found
            payload = payload | {"_paginationToken": page["_paginationToken"]}

    async def upload(
        self, core: Core, path: str, data: Data, blocks: AsyncIterator[bytes], length: int | None = None
    ) -> Reply:
        headers = {"authorization": self.token} | ({} if length is None else {"content-length": str(length)})
        route, params = f"/user/file/{PROJECT}{path}", {"data": json.dumps(data)}
        return await self._request(core, "PUT", route, (), data=blocks, params=params, headers=headers)

    async def download(self, core: Core, path: str, *, as_admin: bool = False) -> bytes | None:
        """None for a 404."""
        caller, token = ("admin", self.admin_token) if as_admin else ("user", self.token)
        route = f"/{caller}/file/{PROJECT}{path}"
        async with self._calling(core, "GET", route, headers={"authorization": token}) as response:
            body = await response.read()
        self._expect(core, route, response.status, [404], body[:500])
        return body if response.ok else None

    async def watch(self, core: Core, queries: dict[str, Data]) -> AsyncIterator[Data]:
        """The snapshots and changes of one watch for each query, under its key as the id, until the socket closes."""
        async with self.http.ws_connect(f"{core.url}/live?auth={self.token}") as socket:
            for watch_id, query in queries.items():
                await socket.send_json({"type": "watch", "id": watch_id, **query})
            async for message in socket:
                if message.type is not aiohttp.WSMsgType.TEXT:
                    return
                frame = message.json()
                if frame["type"] == "error":
                    if frame["errorCode"] != "UNAVAILABLE":
                        self._history.surprises.append(f"{core.name} sent {frame}")
                    return
                if frame["type"] != "ready":
                    yield frame

    async def _request(self, core: Core, method: str, route: str, also: Collection[int], **options: Any) -> Reply:
        async with self._calling(core, method, route, **options) as response:
            body: Any = await (response.json() if response.ok else response.text())
        is_dispatched = isinstance(body, list) and len(body) == 1
        reply = Reply(body[0]["status"], body[0]["response"]) if is_dispatched else Reply(response.status, body)
        # An empty list means that nobody received the action.
        self._expect(core, route, 404 if body == [] else reply.status, () if body == [] else also, body)
        return reply

    @asynccontextmanager
    async def _calling(
        self, core: Core, method: str, route: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self.under_way[core] += 1
        try:
            async with self.http.request(method, core.url + route, **options) as response:
                yield response
        except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, TimeoutError) as error:
            raise Unanswered from error
        finally:
            self.under_way[core] -= 1

    def _expect(self, core: Core, route: str, status: int, also: Collection[int], body: object) -> None:
        if status == 503:
            raise Unavailable
        if status not in (200, 202, 204, *also):
            self._history.surprises.append(f"{route} on {core.name} answered {status} {body}")
            raise Unanswered


def _route(caller: str, action: str) -> str:
    return f"/{caller}/action/{PROJECT}/{action if '.' in action else f'rbs.core.request.{action}'}"


async def all_of(*calls: Awaitable[None]) -> None:
    """Makes the calls at once, and lets each of them end before it raises what one has raised."""
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if outcome:
            raise outcome


async def until_answered(call: Callable[[], Awaitable[None]], seconds: float) -> bool:
    give_up_at = monotonic() + seconds
    while monotonic() <= give_up_at:
        with suppress(Unanswered):
            await call()
            return True
        await asyncio.sleep(0.1)
    return False
