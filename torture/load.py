"""All that is asked of a deployment: the workload and the watches while faults come, and the last reads after them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from random import Random
from time import monotonic

from torture.checker import NEVER_MENDED, check
from torture.client import Client, Unanswered, all_of, until_answered
from torture.core import Core
from torture.facilities import Facilities
from torture.features.all import FEATURES
from torture.history import History
from torture.operations import Operations
from torture.plan import CALL_SECONDS, Plan
from torture.project import COLLECTIONS, write_project
from torture.service_faults import Service
from torture.witnesses import Watcher, serving_as_the_service
from torture.workload import Workload

_WARM_UP_SECONDS = 60


@asynccontextmanager
async def serving_the_project(folder: Path, history: History, service: Service) -> AsyncIterator[None]:
    """Writes the configuration, and runs the service that it names."""
    async with serving_as_the_service(history, service) as handler:
        write_project(folder / "config", handler)
        yield


class Load:
    def __init__(
        self, plan: Plan, cores: Sequence[Core], facilities: Facilities, client: Client, history: History
    ) -> None:
        self.operations = Operations(client, history)
        self.watchers = {core: Watcher(client, core, history) for core in cores}
        self._plan = plan
        self._cores = cores
        self._features = [kind(client, cores, facilities, history) for kind in FEATURES]
        self._client = client
        self._history = history
        client.admin_token = facilities.admin_token

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The block begins once the workload is warm. After it, the history is complete."""
        await until_answered(self._log_in, CALL_SECONDS)
        workload = Workload(self._client, self.operations, self._features, self._cores, self._plan.seed)
        async with asyncio.TaskGroup() as tasks:
            background = [tasks.create_task(watcher.run()) for watcher in self.watchers.values()]
            background += [tasks.create_task(feature.run(Random(self._plan.seed))) for feature in self._features]
            loading = tasks.create_task(workload.run(self._plan.operations_per_second))
            await self._warm_up(workload)
            yield
            workload.stop()
            self._history.stopped_at = monotonic()
            await loading
            await asyncio.gather(*(self._insist(feature.stop) for feature in self._features))
            await self._wait_for_arrivals()
            for task in background:
                task.cancel()
        await asyncio.gather(*map(self._use_ended_logins, self._cores))

    async def probe(self, core: Core) -> None:
        """Makes a call of each feature. Raises Unanswered unless the process answers them all."""
        await all_of(*(feature.probe(core) for feature in self._features))

    async def _warm_up(self, workload: Workload) -> None:
        give_up_at = monotonic() + _WARM_UP_SECONDS * self._plan.patience
        while not workload.is_warm():
            if monotonic() > give_up_at:
                cold = [type(feature).__name__ for feature in self._features if not feature.is_warm()]
                self._history.surprises.append(f"before the first fault, too few calls succeeded: {cold}")
                return
            await asyncio.sleep(0.1)

    async def _log_in(self) -> None:
        self._client.token = (await self._client.log_in(self._cores[0]))["accessToken"]

    async def _wait_for_arrivals(self) -> None:
        give_up_at = monotonic() + self._plan.arrival_seconds
        # A call that was never answered may still take effect, so the store is read again each time.
        while await self._insist(self._read_the_end) and monotonic() < give_up_at:
            if (await asyncio.to_thread(check, self._history)).keys() <= NEVER_MENDED:
                break
            await asyncio.sleep(0.5)

    async def _read_the_end(self) -> None:
        found = [await self._client.query(self._cores[0], {"path": path}) for path in COLLECTIONS]
        self._history.documents = {document["path"]: document["data"] for some in found for document in some}
        await all_of(*(feature.read_the_end() for feature in self._features))
        for watcher in self.watchers.values():
            await watcher.ask_queries()
        if not all(watcher.has_every_answer for watcher in self.watchers.values()):
            raise Unanswered

    async def _use_ended_logins(self, core: Core) -> None:
        for login in self.operations.ended_logins:
            if not await self._insist(partial(self.operations.use, core, login)):
                return

    async def _insist(self, call: Callable[[], Awaitable[None]]) -> bool:
        if not (is_answered := await until_answered(call, CALL_SECONDS)):
            self._history.surprises.append(f"after the last fault, a call or a watch failed for {CALL_SECONDS} s")
        return is_answered
