"""One run: start, load, harm, wait until all has arrived, and check."""

import asyncio
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random
from time import monotonic

import aiohttp

from torture.client import Client
from torture.core import Core
from torture.facilities import Facilities
from torture.faults import Cluster, Embedded, Fault
from torture.history import History
from torture.load import Load, serving_the_project
from torture.mail import open_mailbox
from torture.plan import CALL_SECONDS, Plan
from torture.recovery import Probes
from torture.service_faults import Service
from torture.settings import SETTINGS
from torture.timeline import Injection


async def torture(plan: Plan, folder: Path, history: History, say: Callable[[str], object] = print) -> None:
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(CALL_SECONDS)
    async with (
        aiohttp.ClientSession(connector=connector, timeout=timeout) as http,
        serving_the_project(folder, history, Service(plan.seed)),
        open_mailbox() as mailbox,
    ):
        client = Client(http, history)
        shared = SETTINGS | {
            "RBS_SECRET": secrets.token_hex(32),
            "RBS_ADMIN_TOKEN": secrets.token_hex(32),
            "RBS_SMTP_URL": mailbox.url,
        }
        with ExitStack() as stack:
            deployment = (
                Cluster(stack, folder, plan.sabotage, plan.election_seconds, shared)
                if plan.mode == "cluster"
                else Embedded(stack, folder, plan.sabotage, client, plan.may_mount, shared)
            )
            say(f"{plan.mode}, seed {plan.seed}: {deployment.description}")
            await deployment.start()
            load = Load(
                plan, deployment.cores, Facilities(folder, mailbox, deployment.env, deployment.files), client, history
            )
            await _Run(plan, deployment.cores, load, history, say).run(deployment.faults())


class _Run:
    def __init__(
        self, plan: Plan, cores: Sequence[Core], load: Load, history: History, say: Callable[[str], object]
    ) -> None:
        self._plan = plan
        self._cores = cores
        self._load = load
        self._history = history
        self._say = say
        self._probes = Probes(load.operations, load.watchers, history)

    async def run(self, faults: dict[str, Fault]) -> None:
        async with self._load.running():
            for name, seconds in self._schedule(list(faults if self._plan.faults is None else self._plan.faults)):
                await self._inject(name, faults[name], seconds)
        self._history.surprises += [surprise for core in self._cores for surprise in core.surprises()]

    def _schedule(self, names: list[str]) -> Iterator[tuple[str, float]]:
        random, end_at = Random(self._plan.seed), monotonic() + self._plan.seconds
        while names:
            for name in random.sample(names, len(names)):
                if len(self._history.faults) >= len(names) and monotonic() > end_at:
                    return
                # Most are short, so that there are many.
                yield name, self._plan.hold_seconds * random.choice((0.05, 0.1, 0.2, 0.4, 1))

    async def _inject(self, name: str, fault: Fault, seconds: float) -> None:
        began, probes, plan = monotonic(), self._probes, self._plan
        injection = Injection(name, "core", began)
        self._history.faults.append(injection)
        async with fault() as survivors:
            during, _ = await asyncio.gather(
                probes.serve(survivors, name, plan.recovery_seconds), asyncio.sleep(seconds)
            )
        injection.ended = monotonic()
        lasted = monotonic() - began
        after = await probes.serve(self._cores, f"the end of {name}", plan.recovery_seconds)
        delivered = await probes.deliver(self._cores, f"the end of {name}", plan.arrival_seconds)
        injection.recovered = monotonic()
        meanwhile = f"served after {during:.1f} s of it, and " if survivors else "served "
        self._say(f"  {name}, {lasted:.1f} s: {meanwhile}{after:.1f} s after its end; delivered in {delivered:.1f} s")
        await asyncio.sleep(plan.hold_seconds / 10)
