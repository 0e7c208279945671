"""Reloads the configuration in every process, and tells which configuration each one serves.

In a cluster a reload is a numbered request in the store, which each process polls and answers in its own record.
"""

import asyncio
import hmac
import os
import socket
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec import Struct

from rbs_core.admin.local_processes import has_ended, pid_space
from rbs_core.concurrency.tasks import Tasks
from rbs_core.gateway.core import Core
from rbs_core.gateway.projects import Projects
from rbs_core.model.errors import BadRequest, InvalidConfiguration, Unavailable
from rbs_core.model.keys import derive_key
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

POLL_SECONDS = 0.5

_ANSWER_POLL_SECONDS = 0.05
_MAX_PROCESSES = 10_000
_MAX_ERROR_LENGTH = 2000


@dataclass(frozen=True)
class ReloadLimits:
    """How long a reload waits for a process."""

    answer_seconds: float = 10.0


class ReloadRequest(Struct, frozen=True):
    """The latest request that every process reload. There is one."""

    number: int = 0
    made_at: int = 0
    node_id: str = ""


class Process(Struct, frozen=True):
    """What one process serves. It expires unless the process stores it again."""

    node_id: str
    name: str
    version: str
    loaded_at: int
    # The number of the last request that it has acted on.
    answered: int
    # Why its last reload failed, or "".
    error: str
    expires_at: int
    pid: int = 0
    pid_space: str = ""


RELOAD_REQUESTS = Table("reload", ReloadRequest, key=lambda request: (), hashed=False, exported=False)
PROCESSES = Table(
    "serving",
    Process,
    key=lambda process: (process.node_id,),
    order=lambda process: process.node_id,
    expires_at=lambda process: process.expires_at,
    exported=False,
)

_REQUEST = RELOAD_REQUESTS.key()


class Reloads:
    """One process's part in reloads."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._store = core.store
        self._node = core.node
        self._seconds = core.limits(ReloadLimits).answer_seconds
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._version, self._loaded_at, self._error = "", 0, ""
        self._answered: int | None = None
        self._storing = asyncio.Lock()
        self._tasks = Tasks()
        # Loads this process's folder and serves it. The server sets it once it is ready.
        self.reload_folder: Callable[[], Awaitable[None]] | None = None

    def note_success(self) -> None:
        """Call it when a configuration takes over. The key keeps the version from confirming a guess at a secret."""
        digest = self._core.get(Projects).configuration.digest
        self._version = hmac.digest(derive_key(self._core.secrets[0], "configuration"), digest, "sha256")[:6].hex()
        self._loaded_at, self._error = self._core.now(), ""

    def note_failure(self, error: Exception) -> None:
        """Call it when a reload has changed nothing."""
        self._error = _reason(error)[:_MAX_ERROR_LENGTH]
        self._tasks.start(self.store_own())

    def own(self) -> Process:
        """This process's record."""
        until = self._node.long_lease(self._core.now()).until
        return Process(
            self._node.id,
            self._name,
            self._version,
            self._loaded_at,
            self._answered or 0,
            self._error,
            until,
            os.getpid(),
            pid_space(),
        )

    async def others(self) -> list[Process]:
        """The records of the other processes, but for those that are known to have ended."""
        found = await PROCESSES.scan(self._store, limit=_MAX_PROCESSES) if self._node.is_shared else {}
        return [
            each for each in found.values() if each.node_id != self._node.id and not has_ended(each.pid, each.pid_space)
        ]

    async def store_own(self) -> None:
        """Stores this process's record, which also renews it."""
        if self._node.is_shared:
            async with self._storing:
                await self._store.commit([], lambda transaction: PROCESSES.put(transaction, self.own()))

    async def leave(self) -> None:
        """Deletes this process's record, so that no reload waits for it."""
        await self._tasks.finish(0)
        if self._node.is_shared:
            await self._store.commit([], lambda transaction: transaction.delete(PROCESSES.key(self._node.id)))

    async def reload_all(self) -> None:
        """Reloads this process, and if that succeeds has the others follow."""
        await self._reload_here()
        if self._node.is_shared:
            await self._await_answers(await self._store.commit([_REQUEST], self._request))

    async def answer(self) -> None:
        """Reloads if another process has asked for that."""
        if not self._node.is_shared or self.reload_folder is None:
            return
        request = await RELOAD_REQUESTS.read(self._store, _REQUEST) or ReloadRequest()
        if request.number == self._answered:
            return
        if self._answered is None:
            is_served = request.made_at < self._core.get(Projects).configuration.read_at
        else:
            is_served = (request.node_id, request.number) == (self._node.id, self._answered + 1)
        if not is_served:
            await asyncio.gather(self.reload_folder(), return_exceptions=True)
        self._answered = request.number
        await self.store_own()

    async def _reload_here(self) -> None:
        if self.reload_folder is None:
            raise Unavailable(f"the process {self._name} has no folder to reload")
        # The reload outlives a wait that has run out, and its outcome is then in the log.
        outcomes = asyncio.gather(self.reload_folder(), return_exceptions=True)
        try:
            (error,) = await asyncio.wait_for(asyncio.shield(outcomes), self._seconds)
        except TimeoutError:
            raise Unavailable(f"the process {self._name} has not reloaded within {self._seconds:g} s") from None
        if isinstance(error, InvalidConfiguration):
            raise BadRequest(_reason(error))
        if isinstance(error, BaseException):
            raise Unavailable(f"the process {self._name} kept its old configuration: {_reason(error)}")

    def _request(self, transaction: Transaction) -> int:
        last = RELOAD_REQUESTS.get(transaction, _REQUEST) or ReloadRequest()
        RELOAD_REQUESTS.put(transaction, ReloadRequest(last.number + 1, transaction.now, self._node.id))
        return last.number + 1

    async def _await_answers(self, number: int) -> None:
        give_up_at = time.monotonic() + self._seconds
        while True:
            others = await self.others()
            silent = [process for process in others if process.answered < number]
            if not silent or time.monotonic() >= give_up_at:
                break
            await asyncio.sleep(_ANSWER_POLL_SECONDS)
        if silent:
            await self._forget(silent)
        problems = [f"the process {process.name} was silent for {self._seconds:g} s" for process in silent]
        problems += [
            f"the process {process.name} kept its old configuration: {process.error}"
            for process in others
            if process.error and process not in silent
        ]
        if problems:
            raise Unavailable("\n".join(["not every process has reloaded:", *problems]))

    async def _forget(self, processes: list[Process]) -> None:
        """So that a dead one fails no later reload. One that lives stores its record again, and still reloads."""
        by_key = {PROCESSES.key_of(process): process for process in processes}

        def decide(transaction: Transaction) -> None:
            for key, process in by_key.items():
                if PROCESSES.get(transaction, key) == process:
                    PROCESSES.delete(transaction, key)

        await self._store.commit(by_key, decide)


def _reason(error: BaseException) -> str:
    if isinstance(error, InvalidConfiguration):
        return "\n".join([str(error), *error.faults])
    return "its log has the cause"
