"""Thousands of watches on one busy collection: how far they fall behind, and what they cost other watches."""

import asyncio
import multiprocessing
import resource
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import uvloop

from benchmarks.costs import cpu_seconds
from benchmarks.live_sockets import LightSocket, OnFrame
from benchmarks.options import read_options
from benchmarks.servers import serving
from benchmarks.table import print_table
from tests.support.config import open_project
from tests.support.server import Server
from tools.databases import HOST

BUSY, QUIET = "busy", "quiet"
WRITES_A_SECOND = 50
# So many of the crowd's sockets parse their frames. The others count bytes.
SAMPLED = 10
_AT_ONCE = 50


@dataclass(frozen=True)
class Sizes:
    watchers: int
    seconds: int


FULL = Sizes(watchers=2000, seconds=5)
QUICK = Sizes(watchers=50, seconds=1)


@dataclass(frozen=True)
class Case:
    title: str
    collection: str
    # The document that each write changes, by the write's number.
    name: Callable[[int], str] = lambda number: f"d{number}"
    query: dict[str, Any] = field(default_factory=dict)
    # The documents are there beforehand, and the writes delete them.
    deletes: bool = False
    all_sync: bool = False


CASES = (
    Case("Updates of 5 documents", "/open/a/updates", lambda number: f"d{number % 5}"),
    Case("Creates", "/open/a/creates"),
    Case("Creates, and a sync on every socket each second", "/open/a/syncs", all_sync=True),
    Case(
        "Creates, in windows of the newest 20",
        "/open/a/newest",
        query={"orderBy": {"field": "createdAt", "descending": True}, "limit": 20},
    ),
    Case(
        "Deletes, which windows of 20 must replace",
        "/open/a/oldest",
        query={"orderBy": {"field": "createdAt"}, "limit": 20},
        deletes=True,
    ),
    Case("Creates that only their owner may read", "/owned"),
    Case("Creates under a lookup of each user", "/teams/a/cards"),
)


def template(project_id: str) -> dict[str, Any]:
    def readable(path: str, *rules: dict[str, Any], **more: Any) -> dict[str, Any]:
        return {"path": path, "pathRules": [{"output": {"read": True}, "rules": list(rules)}], **more}

    member = {"me": "/teams/{team}/members/{$.context.userId}"}
    definitions = [
        readable("/open/{rest=**}"),
        readable("/owned/{id}", {"old.owner": {"EQ": "$.context.userId"}}),
        readable("/teams/{team}/cards/{id}", {"lookup.me.role": {"EQ": "editor"}}, lookups=member),
    ]
    return open_project(project_id, accessDefinitions=definitions)


class Writer:
    """Writes as the admin, and times each write from its sending to the frame that shows it or a later version."""

    def __init__(self, admin_token: str, http: aiohttp.ClientSession, project_id: str) -> None:
        self.delays: list[float] = []
        self._http = http
        self._url = f"/admin/action/{project_id}/rbs.core.request."
        self._headers = {"Authorization": admin_token}
        self._sent_at: dict[str, list[float]] = defaultdict(list)

    async def send(self, action: str, payload: dict[str, Any]) -> None:
        async with self._http.post(self._url + action, json=payload, headers=self._headers) as reply:
            await reply.read()

    async def fill(self, paths: list[str], data: dict[str, Any]) -> None:
        for start in range(0, len(paths), 100):
            writes = [{"put": {"path": path, "data": data}} for path in paths[start : start + 100]]
            await self.send("WRITE_BATCH", {"writes": writes})

    async def write(self, path: str, data: dict[str, Any] | None) -> None:
        self._sent_at[path].append(time.monotonic())
        if data is None:
            await self.send("DELETE_DOCUMENT", {"path": path})
        else:
            await self.send("PUT_DOCUMENT", {"path": path, "data": {**data, "writes": len(self._sent_at[path])}})

    def listener(self) -> OnFrame:
        seen: dict[str, int] = defaultdict(int)

        def on_change(frame: dict[str, Any]) -> None:
            path, sent_at = frame["path"], self._sent_at[frame["path"]]
            shown = frame["document"]["data"].get("writes", 0) if "document" in frame else len(sent_at)
            self.delays += [time.monotonic() - moment for moment in sent_at[seen[path] : shown]]
            seen[path] = max(seen[path], shown)

        return on_change


async def join(port: int, token: str, writer: Writer | None, frame: dict[str, Any]) -> LightSocket:
    socket = await LightSocket.open(port, token)
    await socket.ask({"type": "watch", "id": "w", **frame})
    if writer:
        socket.on_change["w"] = writer.listener()
    return socket


async def at_a_steady_rate(per_second: int, seconds: int, step: Callable[[int], Any]) -> None:
    """A slow answer does not put the next step off."""
    began_at = time.monotonic()
    async with asyncio.TaskGroup() as steps:
        for number in range(per_second * seconds):
            await asyncio.sleep(began_at + number / per_second - time.monotonic())
            steps.create_task(step(number))


def delays_of_another_project(port: int, admin_token: str, token: str, seconds: int) -> list[float]:
    """It runs in a process of its own, as reading the crowd's sockets would hold up its frames in the benchmark."""

    async def watch_and_write() -> list[float]:
        async with aiohttp.ClientSession(f"http://{HOST}:{port}", raise_for_status=True) as http:
            writer = Writer(admin_token, http, QUIET)
            socket = await join(port, token, writer, {"path": "/open/a/other"})
            await at_a_steady_rate(7, seconds, lambda _: writer.write("/open/a/other/a", {}))
            await socket.ask({"type": "sync", "id": "end"})
            socket.abort()
        if socket.errors:
            raise RuntimeError(f"A watch ended: {socket.errors[0]}")
        return writer.delays

    return uvloop.run(watch_and_write())


async def measure(
    server: Server, http: aiohttp.ClientSession, apart: Executor, case: Case, sizes: Sizes
) -> tuple[str, ...]:
    admin_token = server.deployment.admin_token
    busy, beside = Writer(admin_token, http, BUSY), Writer(admin_token, http, BUSY)
    if case.deletes:
        await busy.fill([f"{case.collection}/{case.name(n)}" for n in range(2 * WRITES_A_SECOND * sizes.seconds)], {})
    users = [server.user(BUSY, f"u{number}") for number in range(SAMPLED)]
    tokens = [user.token for user in users] + [await sign_in(http) for _ in range(sizes.watchers - SAMPLED)]
    members = [server.stranger(BUSY).holding(token).user_id for token in tokens]
    await busy.fill([f"/teams/a/members/{user_id}" for user_id in members], {"role": "editor"})
    crowd: list[LightSocket] = []
    for start in range(0, len(tokens), _AT_ONCE):
        frame = {"path": case.collection, **case.query}
        crowd += await asyncio.gather(
            *(join(server.port, token, None, frame) for token in tokens[start : start + _AT_ONCE])
        )
    sampled = crowd[:: len(crowd) // SAMPLED]
    for socket in crowd:
        if socket in sampled:
            socket.on_change["w"] = busy.listener()
        else:
            socket.only_count()
    other = (server.port, admin_token, server.user(QUIET, "ada").token, sizes.seconds)
    sampled[-1].on_change["beside"] = beside.listener()
    await sampled[-1].ask({"type": "watch", "id": "beside", "path": "/open/a/other"})
    await asyncio.sleep(0.5)

    async def write(number: int) -> None:
        data = {"owner": members[0], "title": "A note of the usual size", "tags": ["red", "round"]}
        await busy.write(f"{case.collection}/{case.name(number)}", None if case.deletes else data)
        if case.all_sync:
            for socket in set(crowd[number % WRITES_A_SECOND :: WRITES_A_SECOND]) - set(sampled):
                socket.send({"type": "sync", "id": number})

    syncs: list[float] = []

    async def sync(number: int) -> None:
        sent_at = time.monotonic()
        await sampled[number % SAMPLED].ask({"type": "sync", "id": f"s{number}"})
        syncs.append(time.monotonic() - sent_at)

    cpu_before, began_at = cpu_seconds(server.process.pid), time.monotonic()
    quiet_delays, *_ = await asyncio.gather(
        asyncio.wrap_future(apart.submit(delays_of_another_project, *other)),
        at_a_steady_rate(WRITES_A_SECOND, sizes.seconds, write),
        at_a_steady_rate(6, sizes.seconds, lambda _: beside.write("/open/a/other/a", {})),
        at_a_steady_rate(3, sizes.seconds, sync),
    )
    await asyncio.gather(*(socket.ask({"type": "sync", "id": "end"}) for socket in sampled))
    share = (cpu_seconds(server.process.pid) - cpu_before) / (time.monotonic() - began_at)
    closed = sum(socket.is_closed for socket in crowd)
    for socket in crowd:
        socket.abort()
    if errors := [error for socket in sampled for error in socket.errors]:
        raise SystemExit(f"A watch ended: {errors[0]}")
    delays = (busy.delays, syncs, quiet_delays, beside.delays)
    return case.title, *map(median_and_longest, delays), f"{closed}", f"{share:.0%}"


async def sign_in(http: aiohttp.ClientSession) -> str:
    async with http.get("/public/anonymous-auth", params={"projectId": BUSY}) as reply:
        return str((await reply.json())["accessToken"])


def median_and_longest(delays: list[float]) -> str:
    return f"{statistics.median(delays) * 1000:,.0f} / {max(delays) * 1000:,.0f}" if delays else "none came"


async def measure_all(server: Server, sizes: Sizes) -> list[tuple[str, ...]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart:
        # The process is up before anything is timed.
        await asyncio.wrap_future(apart.submit(median_and_longest, []))
        async with aiohttp.ClientSession(server.url, raise_for_status=True) as http:
            return [await measure(server, http, apart, case, sizes) for case in CASES]


def main() -> None:
    options = read_options(__doc__)
    sizes = QUICK if options.is_quick else FULL
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * sizes.watchers + 1000, most_files), most_files))
    for mode in options.modes:
        with serving(mode, template(BUSY), template(QUIET)) as server:
            rows = uvloop.run(measure_all(server, sizes))
        title = f"{sizes.watchers:,} watchers at {WRITES_A_SECOND} writes a second, {mode}: median / longest in ms"
        heading = (
            "Writes",
            "The crowd",
            "Its sync",
            "Another project",
            "On a crowd's socket",
            "Closed",
            "Server's CPU",
        )
        print_table(title, heading, [*rows, ("Goal", "under 1,000", "", "under 50", "under 50", "0", "")])


if __name__ == "__main__":
    main()
