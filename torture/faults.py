"""The two deployments, and what is done to them."""

from asyncio import gather, sleep, to_thread
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from obstore.store import LocalStore

from tools.databases import Redis, ReplicaSet
from tools.s3_server import S3Server
from torture.client import Client, Unanswered, Unavailable
from torture.core import Core
from torture.disks import open_disk

Harm = Literal["kill", "freeze"]
HARMS: tuple[Harm, ...] = ("kill", "freeze")

# It lasts for a `with` block, and gives the processes that must serve meanwhile.
Fault = Callable[[], AbstractAsyncContextManager[Sequence[Core]]]

_PADDING = "x" * 250_000
_MAX_PADDED_WRITES = 1000


class Victim(Protocol):
    def kill(self) -> None: ...

    def freeze(self) -> None: ...

    def start(self) -> None: ...


@asynccontextmanager
async def harming(victim: Victim, harm: Harm, survivors: Sequence[Core] = ()) -> AsyncIterator[Sequence[Core]]:
    await to_thread(victim.kill if harm == "kill" else victim.freeze)
    yield survivors
    await to_thread(victim.start)


class Cluster:
    description = "three processes, three MongoDB members and Redis"

    def __init__(
        self, stack: ExitStack, folder: Path, sabotage: str | None, election_seconds: float, shared: dict[str, str]
    ) -> None:
        self._mongo, self._redis = ReplicaSet(folder, 3, election_seconds), Redis(folder / "redis")
        self._s3 = S3Server(folder / "s3")
        self.env = shared | self._s3.env | {"RBS_FILES_URL": self._s3.url(), "RBS_BACKUP_URL": self._s3.url()}
        self.files = self._s3.client(self.env["RBS_FILES_URL"])
        settings = self.env | {
            "RBS_MONGO_URL": self._mongo.url("torture"),
            "RBS_REDIS_URL": self._redis.url,
        }
        self.cores = [Core(f"core-{number}", folder, settings, sabotage) for number in (1, 2, 3)]
        parts: list[Victim] = [*self._mongo.members, self._redis, self._s3, *self.cores]
        for part in parts:
            stack.callback(part.kill)

    async def start(self) -> None:
        await gather(to_thread(self._mongo.start), to_thread(self._redis.start), to_thread(self._s3.start))
        await gather(*(to_thread(core.start) for core in self.cores))

    def faults(self) -> dict[str, Fault]:
        faults: dict[str, Fault] = {"lose the majority": self._losing_the_majority}
        for harm in HARMS:
            for core in self.cores:
                others = [other for other in self.cores if other is not core]
                faults[f"{harm} {core.name}"] = partial(harming, core, harm, others)
            for rank, role in enumerate(("primary", "secondary-1", "secondary-2")):
                faults[f"{harm} {role}"] = partial(self._harming_a_member, rank, harm)
            faults[f"{harm} redis"] = partial(harming, self._redis, harm, self.cores)
        return faults

    @asynccontextmanager
    async def _harming_a_member(self, rank: int, harm: Harm) -> AsyncIterator[Sequence[Core]]:
        primary = await to_thread(self._mongo.primary)
        member = sorted(self._mongo.members, key=lambda member: member is not primary)[rank]
        async with harming(member, harm):
            await to_thread(self._mongo.primary, without=[member])
            yield self.cores
        await to_thread(self._mongo.primary)

    @asynccontextmanager
    async def _losing_the_majority(self) -> AsyncIterator[Sequence[Core]]:
        """The primary writes alone and dies, and the others go on without those writes, which it must roll back."""
        primary = await to_thread(self._mongo.primary)
        secondaries = [member for member in self._mongo.members if member is not primary]
        await gather(*(to_thread(member.kill) for member in secondaries))
        await sleep(1)
        async with harming(primary, "kill"):
            await gather(*(to_thread(member.start) for member in secondaries))
            await to_thread(self._mongo.primary, without=[primary])
            yield self.cores
        await to_thread(self._mongo.primary)


class Embedded:
    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        sabotage: str | None,
        client: Client,
        may_mount: bool,
        shared: dict[str, str],
    ) -> None:
        self._client = client
        self._disk = stack.enter_context(open_disk(folder / "data", may_mount=may_mount))
        self.env = shared | {
            "RBS_FILES_URL": (folder / "data/files").as_uri(),
            "RBS_BACKUP_URL": (folder / "backups").as_uri(),
        }
        self.files = LocalStore(folder / "data/files", mkdir=True)
        self._core = Core("core", folder, self.env | {"RBS_DATA": str(folder / "data")}, sabotage)
        stack.callback(self._core.kill)
        self.cores = [self._core]
        self.description = f"one process; the full disk is {self._disk.description}"

    async def start(self) -> None:
        await to_thread(self._core.start)

    def faults(self) -> dict[str, Fault]:
        return {
            **{f"{harm} core": partial(harming, self._core, harm) for harm in HARMS},
            "fill the disk": self._filling_the_disk,
            "kill core on a full disk": self._killing_on_a_full_disk,
        }

    @asynccontextmanager
    async def _filling_the_disk(self) -> AsyncIterator[Sequence[Core]]:
        await to_thread(self._disk.shrink, self._core.pid)
        await self._write_until_refused()
        yield ()
        await to_thread(self._disk.grow)

    @asynccontextmanager
    async def _killing_on_a_full_disk(self) -> AsyncIterator[Sequence[Core]]:
        async with self._filling_the_disk():
            yield ()
            await to_thread(self._core.kill)
        await self.start()

    async def _write_until_refused(self) -> None:
        """SQLite uses the room in its files again, so a full disk shows only once that is gone too."""
        for number in range(_MAX_PADDED_WRITES):
            with suppress(Unanswered):
                try:
                    payload = {"path": "/padding/p", "data": {"text": f"{number}{_PADDING}"}}
                    await self._client.send(self._core, "PUT_DOCUMENT", payload)
                except Unavailable:
                    return
        raise RuntimeError("No write got a 503 on the full disk.")
