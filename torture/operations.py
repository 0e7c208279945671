"""The calls of the workload. Each enters the history before it is sent, and raises Unanswered if it gets no answer."""

import asyncio
import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from torture.client import Client, Unanswered
from torture.core import Core
from torture.history import Data, Event, History, Logout, Read, Use, Write
from torture.project import EVENT

_TRIES_WITH_A_KEY = 6


@dataclass
class Login:
    tokens: Data
    logout: Logout


class Operations:
    def __init__(self, client: Client, history: History) -> None:
        self.ended_logins: list[Login] = []
        self._client = client
        self._history = history
        self._ops = (f"op{number}" for number in itertools.count(1))

    async def put(self, core: Core, path: str, is_open: bool = True) -> None:
        write = self._begin(Write(next(self._ops), "put", path, monotonic()))
        reply = await self._client.send(core, "PUT_DOCUMENT", {"path": path, "data": {"op": write.op, "open": is_open}})
        write.acknowledge(reply.response)

    async def delete(self, core: Core, path: str) -> None:
        write = self._begin(Write(next(self._ops), "delete", path, monotonic()))
        await self._client.send(core, "DELETE_DOCUMENT", {"path": path})
        write.ended = monotonic()

    async def batch(self, core: Core, paths: Sequence[str]) -> None:
        op = next(self._ops)
        writes = [self._begin(Write(op, "batch", path, monotonic())) for path in paths]
        puts = [{"put": {"path": path, "data": {"op": op}}} for path in paths]
        reply = await self._client.send(core, "WRITE_BATCH", {"writes": puts})
        for write, meta in zip(writes, reply.response["data"], strict=True):
            write.acknowledge(meta)

    async def increment(self, cores: Sequence[Core], path: str, answers: int) -> Write:
        """Goes from process to process with one key, until it has so many answers."""
        write = self._begin(Write(next(self._ops), "increment", path, monotonic()))
        payload = {"path": path, "data": {"op": write.op}, "increment": {"count": 1}}
        for core in itertools.islice(itertools.cycle(cores), _TRIES_WITH_A_KEY):
            try:
                write.acknowledge((await self._client.send(core, "PUT_DOCUMENT", payload, key=write.op)).response)
            except Unanswered:
                await asyncio.sleep(0.5)
            if len(write.tokens) == answers:
                break
        return write

    async def event(self, cores: Sequence[Core], is_keyed: bool) -> Event:
        """One with a key is sent twice."""
        event = Event(next(self._ops))
        self._history.events[event.op] = event
        for core in (cores[0], cores[-1]) if is_keyed else cores[:1]:
            with suppress(Unanswered):
                await self._client.send(core, EVENT, {"op": event.op}, key=event.op if is_keyed else "")
                event.is_acknowledged = True
        return event

    async def read(self, core: Core, path: str) -> None:
        began = monotonic()
        reply = await self._client.send(core, "CONSISTENT_DOCUMENT", {"path": path}, also=[404])
        op = reply.response["data"]["op"] if reply.status == 200 else None
        self._history.reads.append(Read(path, began, monotonic(), op))

    async def log_in_and_out(self, cores: Sequence[Core], user_id: str, all_tokens: bool) -> None:
        login = Login(await self._client.log_in(cores[0]), Logout(user_id, cores[0].name))
        self._history.logouts.append(login.logout)
        # So that another process remembers the token as good.
        with suppress(Unanswered):
            await self.use(cores[-1], login)
        self.ended_logins.append(login)
        login.logout.began = monotonic()
        await self._client.send(cores[0], "LOGOUT_USER", {"allTokens": all_tokens}, token=login.tokens["accessToken"])
        login.logout.ended = monotonic()
        await self.use(cores[0], login)

    async def use(self, core: Core, login: Login, refreshes: bool = False) -> None:
        began = monotonic()
        if refreshes:
            reply = await self._client.public(
                core, "auth-refresh", also=[401], refreshToken=login.tokens["refreshToken"]
            )
        else:
            reply = await self._client.send(core, "PING", {}, token=login.tokens["accessToken"], also=[401])
        login.logout.uses.append(Use(core.name, began, monotonic(), reply.status != 401))

    def _begin(self, write: Write) -> Write:
        self._history.writes.append(write)
        return write
