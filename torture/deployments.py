"""The two deployments, and the faults that each can suffer."""

from asyncio import gather, to_thread
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from obstore.store import LocalStore

from tools.databases import HOST, Daemon, Redis, ReplicaSet, free_port
from tools.s3_server import S3Server
from torture.client import Client
from torture.core import Core
from torture.disks import open_disk
from torture.faults.fault import Fault
from torture.faults.full_disk import disk_faults
from torture.faults.members import member_faults
from torture.faults.partitions import Partitions
from torture.faults.processes import server_faults
from torture.network import Network
from torture.plan import Plan


class Cluster:
    """Every connection to a server passes a proxy, and so do those between MongoDB's members."""

    def __init__(self, stack: ExitStack, plan: Plan, folder: Path, settings: dict[str, str]) -> None:
        self.description = (
            f"three processes, Redis, S3, and three MongoDB members that elect after {plan.election_seconds:g} s"
        )
        self._mongo = ReplicaSet(folder, 3, plan.election_seconds)
        self._redis, self._s3 = Redis(folder / "redis"), S3Server(folder / "s3")
        self._servers: list[Daemon] = [*self._mongo.members, self._redis, self._s3]
        self._proxy_ports = {server: free_port() for server in self._servers}
        addresses = {server: f"{HOST}:{port}" for server, port in self._proxy_ports.items()}
        self._mongo.hosts = [addresses[member] for member in self._mongo.members]
        self.env = settings | self._s3.env | {"RBS_FILES_URL": self._s3.url(), "RBS_BACKUP_URL": self._s3.url()}
        self.files = self._s3.client(self.env["RBS_FILES_URL"])
        proxied = {
            "RBS_MONGO_URL": self._mongo.url("torture"),
            "RBS_REDIS_URL": f"redis://{addresses[self._redis]}",
            "AWS_ENDPOINT_URL": f"http://{addresses[self._s3]}",
        }
        self.cores = [Core(f"core-{number}", folder, self.env | proxied, plan.sabotage) for number in (1, 2, 3)]
        self._network = Network(self._pids)
        stack.callback(self._network.close)
        for part in (*self._servers, *self.cores):
            stack.callback(part.kill)

    async def start(self) -> None:
        for server, port in self._proxy_ports.items():
            await self._network.listen(port, server.name, server.port)
        await gather(to_thread(self._mongo.start), to_thread(self._redis.start), to_thread(self._s3.start))
        await gather(*(to_thread(core.start) for core in self.cores))

    def faults(self) -> Iterator[Fault]:
        yield from member_faults(self._mongo, self.cores)
        yield from server_faults("redis", self._redis, self.cores)
        yield from server_faults("s3", self._s3, self.cores)
        yield from Partitions(self._network, self._mongo, self.cores).faults()

    def _pids(self) -> dict[str, int]:
        return {client.name: pid for client in (*self._mongo.members, *self.cores) if (pid := client.pid)}


class Embedded:
    def __init__(self, stack: ExitStack, plan: Plan, folder: Path, settings: dict[str, str], client: Client) -> None:
        data = folder / "data"
        self._client = client
        self._disk = stack.enter_context(open_disk(data, may_mount=plan.may_mount))
        self.description = f"one process; the full disk is {self._disk.description}"
        locations = {"RBS_FILES_URL": (data / "files").as_uri(), "RBS_BACKUP_URL": (folder / "backups").as_uri()}
        self.env = settings | locations
        self.files = LocalStore(data / "files", mkdir=True)
        self._core = Core("core", folder, self.env | {"RBS_DATA": str(data)}, plan.sabotage)
        self.cores = [self._core]
        stack.callback(self._core.kill)

    async def start(self) -> None:
        await to_thread(self._core.start)

    def faults(self) -> Iterator[Fault]:
        return disk_faults(self._disk, self._core, self._client)
