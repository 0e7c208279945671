"""The CPU time that the caller, core and a service on the kit each spend on a call, for every way of making one."""

import asyncio
import secrets
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Any

import aiohttp
import msgspec
import uvloop

from benchmarks.costs import cpu_seconds
from benchmarks.options import read_options
from benchmarks.servers import serving
from benchmarks.table import print_table
from rbs_core.sdk import AsyncClient, Context, Rbs, Service, WebhookRequest, changes, event, request, webhook
from tests.support.command import Command
from tests.support.config import open_project, secret_key_of
from tests.support.server import Server
from tests.support.waiting import eventually
from tools.databases import HOST, free_port

PROJECT = "bench"
CONNECTED, OVER_HTTP = "bench.connected", "bench.http"
SMALL = {"text": "Hello", "count": 1}
LARGE = {"rows": [{"id": n, "text": f"Hello, world {n}", "price": n * 1.5} for n in range(5000)]}
FULL_CALLS, QUICK_CALLS = 4000, 400

_CALLERS = 8
_SMALL_CALLS_FOR_A_LARGE = 25
# The first argument of this module when it is run as the service.
_AS_SERVICE = "--as-service"

Call = Callable[[], Awaitable[object]]


@request("ECHO")
async def echo(context: Context, payload: dict[str, Any]) -> dict[str, Any]:
    return payload


@event("HAPPENED")
async def take_event(context: Context, payload: dict[str, Any]) -> None:
    """Only the delivery is measured."""


@changes("/watched")
async def take_change(context: Context) -> None:
    """Only the delivery is measured."""


@webhook("hook")
async def take_webhook(context: Context, received: WebhookRequest) -> int:
    return len(received.body)


def service_of(service_id: str, port: int) -> Service:
    handlers = [echo, take_event, take_change, take_webhook]
    if service_id == CONNECTED:
        return Service(service_id, handlers)
    return Service(service_id, handlers, handler=f"http://{HOST}:{port}/actions", port=port)


def configuration(port: int) -> list[dict[str, Any]]:
    names = (CONNECTED, OVER_HTTP)
    subscriptions = [{"subscriptionPath": f"/watched/{name}", "subscriberId": name} for name in names]
    project = open_project(PROJECT, services=[{"serviceId": name} for name in names], subscriptions=subscriptions)
    return [project, *(service_of(name, port).manifest() | {"secretKey": secret_key_of(name)} for name in names)]


def start_service(server: Server, service_id: str, port: int) -> Command:
    settings = {"RBS_URL": server.url, "RBS_PROJECT_ID": PROJECT, "RBS_SECRET_KEY": secret_key_of(service_id)}
    program = (sys.executable, "-m", "benchmarks.interfaces")
    return Command(_AS_SERVICE, service_id, port, cwd=server.deployment.folder, env=settings, program=program)


def ways_to_call(
    server: Server, http: aiohttp.ClientSession, client: AsyncClient, name: str, payload: Any
) -> dict[str, Call]:
    action = f"{name}.request.ECHO"

    async def post(path: str, **headers: str) -> object:
        headers["authorization"] = client.token
        async with http.post(server.url + path, data=msgspec.json.encode(payload), headers=headers) as reply:
            return msgspec.json.decode(await reply.read())

    async def async_call() -> object:
        return await (await client.start(action, payload))

    route = f"/admin/action/{PROJECT}/{action}"
    return {
        "Request, by a bare HTTP call": lambda: post(route),
        "The same with an Idempotency-Key": lambda: post(route, **{"idempotency-key": secrets.token_hex(16)}),
        "Request, by the Python client": lambda: client.send(action, payload),
        "Async call, until its result": async_call,
        "Webhook": lambda: post(f"/hook/{PROJECT}/{name}/hook"),
        "Event": lambda: client.publish(f"{name}.event.HAPPENED", payload),
        "Write, and its change": lambda: client.put(f"/watched/{name}", payload),
    }


async def cost_of(call: Call, count: int, admin: AsyncClient, pids: list[int]) -> list[str]:
    """For the caller and each of the processes, until all that the calls queued is delivered."""

    async def call_in_turn() -> None:
        for _ in range(count // _CALLERS):
            await call()

    await call()
    before = [time.process_time(), *map(cpu_seconds, pids)]
    await asyncio.gather(*(call_in_turn() for _ in range(_CALLERS)))
    while (await admin.send("rbs.admin.request.PENDING_WORK"))["data"]:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    after = [time.process_time(), *map(cpu_seconds, pids)]
    return [f"{(end - start) / count * 1e6:,.0f} µs" for start, end in zip(before, after, strict=True)]


async def measure(server: Server, name: str, service_pid: int, calls: int) -> list[tuple[str, ...]]:
    assert server.process is not None
    pids, rows = [server.process.pid, service_pid], []
    client = Rbs(server.url, PROJECT).admin(server.deployment.admin_token)
    async with client, aiohttp.ClientSession(raise_for_status=True) as http:
        for size, payload, count in (("small", SMALL, calls), ("270 KB", LARGE, calls // _SMALL_CALLS_FOR_A_LARGE)):
            for way, call in ways_to_call(server, http, client, name, payload).items():
                rows.append((way, size, *await cost_of(call, count, client, pids)))
    return rows


def main() -> None:
    options = read_options(__doc__)
    for mode in options.modes:
        port = free_port()
        with serving(mode, *configuration(port)) as server, ExitStack() as stack:
            for name, kind in ((OVER_HTTP, "over HTTP"), (CONNECTED, "connected")):
                service, admin = start_service(server, name, port), server.admin(PROJECT)
                stack.callback(service.kill)
                eventually(lambda admin=admin, name=name: admin.send(f"{name}.request.ECHO").status == 200, seconds=30)
                rows = uvloop.run(measure(server, name, service.pid, QUICK_CALLS if options.is_quick else FULL_CALLS))
                title = f"CPU time for each call, {kind}, {mode}{', a quick run' if options.is_quick else ''}"
                print_table(title, ("Call", "Payload", "Caller", "Core", "Service"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == [_AS_SERVICE]:
        service_of(sys.argv[2], int(sys.argv[3])).run()
    else:
        main()
