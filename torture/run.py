"""One deployment's run: start, load, harm, and wait until all has arrived."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from time import monotonic

import aiohttp

from torture.client import Client
from torture.core import Core
from torture.deployments import Cluster, Embedded
from torture.facilities import Facilities
from torture.faults.fault import Survivors
from torture.faults.processes import core_faults
from torture.faults.services import service_faults
from torture.faults.wrong_clocks import clock_faults
from torture.history import History
from torture.load import Load, serving_the_project
from torture.mail import open_mailbox
from torture.plan import CALL_SECONDS, Plan
from torture.recovery import Probes
from torture.schedule import Step, schedule
from torture.service_faults import Service
from torture.settings import SETTINGS
from torture.timeline import Injection

Say = Callable[[str], object]


async def torture(plan: Plan, folder: Path, history: History, say: Say = print) -> list[str]:
    """Fills the history, and gives the kinds of the faults that it injected."""
    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(CALL_SECONDS)
    service = Service(plan.seed)
    async with (
        aiohttp.ClientSession(connector=connector, timeout=timeout) as http,
        serving_the_project(folder, history, service),
        open_mailbox() as mailbox,
    ):
        client = Client(http, history)
        settings = SETTINGS | {
            "RBS_SECRET": secrets.token_hex(32),
            "RBS_ADMIN_TOKEN": secrets.token_hex(32),
            "RBS_SMTP_URL": mailbox.url,
        }
        with ExitStack() as stack:
            deployment = (
                Cluster(stack, plan, folder, settings)
                if plan.mode == "cluster"
                else Embedded(stack, plan, folder, settings, client)
            )
            cores = deployment.cores
            faults = [*core_faults(cores), *deployment.faults(), *clock_faults(cores), *service_faults(service, cores)]
            steps = schedule(plan, faults)
            say(f"{plan.mode}, seed {plan.seed}: {deployment.description}")
            await deployment.start()
            load = Load(plan, cores, Facilities(folder, mailbox, deployment.env, deployment.files), client, history)
            injector, kinds = _Injector(plan, cores, Probes(load, history), history, say), []
            async with load.running():
                for step in steps:
                    kinds.append(step.kind)
                    # More faults could mend what is stuck, and would bury its cause in the logs.
                    if not await injector.inject(step):
                        break
            history.surprises += [surprise for core in cores for surprise in core.surprises()]
            return kinds


class _Injector:
    def __init__(self, plan: Plan, cores: Sequence[Core], probes: Probes, history: History, say: Say) -> None:
        self._plan = plan
        self._cores = cores
        self._probes = probes
        self._history = history
        self._say = say

    async def inject(self, step: Step) -> bool:
        """Whether every process recovered in time."""
        plan, probes, began = self._plan, self._probes, monotonic()
        earlier_faults, earlier_recoveries = len(self._history.faults), len(self._history.recoveries)
        async with asyncio.TaskGroup() as tasks:
            async with AsyncExitStack() as faults:
                survivors = await self._begin(step, faults)
                injections = self._history.faults[earlier_faults:]
                name = " and ".join(injection.description for injection in injections)
                if all(fault.part != "core" for fault in step.faults):
                    cut_off = [core for core in self._cores if core not in survivors]
                    tasks.create_task(probes.answer(cut_off, name, plan.recovery_seconds))
                during, _ = await asyncio.gather(
                    probes.serve(survivors, name, plan.recovery_seconds), asyncio.sleep(step.seconds)
                )
            ended = monotonic()
            after = await probes.serve(self._cores, f"the end of {name}", plan.recovery_seconds)
            delivered = await probes.deliver(self._cores, f"the end of {name}", plan.arrival_seconds)
            # What a wrong clock has put off for hours, the next jump could bring back.
            if any(fault.part == "clock" for fault in step.faults):
                delivered += await probes.drain(began, f"the end of {name}", plan.arrival_seconds)
        for injection in injections:
            injection.ended, injection.recovered = ended, monotonic()
        meanwhile = f"served after {during:.1f} s of it, and " if survivors else "served "
        self._say(
            f"  {name}, {ended - began:.1f} s: {meanwhile}{after:.1f} s after its end; delivered in {delivered:.1f} s"
        )
        return all(each.seconds <= each.allowed_seconds for each in self._history.recoveries[earlier_recoveries:])

    async def _begin(self, step: Step, faults: AsyncExitStack) -> Survivors:
        survivors = self._cores
        for fault in step.faults:
            injection = Injection(fault.kind, fault.part, monotonic())
            self._history.faults.append(injection)
            spared = await faults.enter_async_context(fault.inject(step.random, injection))
            survivors = [core for core in survivors if core in spared]
        return survivors
