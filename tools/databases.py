"""MongoDB replica sets and Redis on loopback, for the tests, `make run-cluster` and `make torture`."""

import random
import resource
import secrets
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pymongo import MongoClient, WriteConcern, timeout
from pymongo.errors import OperationFailure, PyMongoError

from tools.children import SessionLeader
from tools.programs import find_program

HOST = "127.0.0.1"
REPLICA_SET = "rs0"
START_SECONDS = 60

_NOT_YET_INITIALIZED = 94
_OPEN_FILES = 10_000


class DatabaseError(Exception):
    pass


def free_port() -> int:
    """Below the range that systems give to outgoing connections, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            return port


class Daemon(ABC):
    """Keeps its port and its folder through every stop and start. `options` join its command line."""

    program: str

    def __init__(self, folder: Path, options: Sequence[str] = ()) -> None:
        self.folder = folder
        self.options = options
        self.port = free_port()
        self._child: SessionLeader | None = None

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def pid(self) -> int | None:
        child = self._child
        return child.pid if child else None

    def start(self) -> None:
        """Returns once it serves, whether it was stopped, frozen or well."""
        log = self.folder / "output.log"
        if self._child is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._child = SessionLeader([find_program(self.program), *self._arguments(), *self.options], log)
        self.thaw()
        give_up_at = time.monotonic() + START_SECONDS
        while not self._serves():
            if not self._child.is_running or time.monotonic() > give_up_at:
                self.kill()
                last_lines = "\n".join(log.read_text(errors="replace").splitlines()[-30:])
                raise DatabaseError(f"{last_lines}\n{self.program} did not start. The above is the end of {log}")
            time.sleep(0.02)

    def stop(self) -> None:
        if self._child:
            self._child.stop()
            self._child = None

    def kill(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        """Its connections stay open and nothing answers, as when a network drops every packet."""
        if self._child:
            self._child.signal(signal.SIGSTOP)

    def thaw(self) -> None:
        if self._child:
            self._child.signal(signal.SIGCONT)

    @abstractmethod
    def _arguments(self) -> list[str]: ...

    @abstractmethod
    def _serves(self) -> bool: ...


class Mongo(Daemon):
    program = "mongod"

    def __init__(
        self, folder: Path, options: Sequence[str] = (), *, standalone: bool = False, small_cache: bool = True
    ) -> None:
        super().__init__(folder, options)
        self._standalone = standalone
        self._small_cache = small_cache
        _allow_open_files()

    def url(self, database: str) -> str:
        options = "" if self._standalone else f"?replicaSet={REPLICA_SET}"
        return f"mongodb://{HOST}:{self.port}/{database}{options}"

    def _arguments(self) -> list[str]:
        return [
            f"--dbpath={self.folder}",
            f"--bind_ip={HOST}",
            f"--port={self.port}",
            "--nounixsocket",
            "--quiet",
            *(["--wiredTigerCacheSizeGB=0.5"] if self._small_cache else []),
            "--setParameter=diagnosticDataCollectionEnabled=false",
            # Otherwise SIGTERM waits 15 s for clients to move to another member.
            "--setParameter=shutdownTimeoutMillisForSignaledShutdown=0",
            *([] if self._standalone else [f"--replSet={REPLICA_SET}", "--oplogSize=256"]),
        ]

    def _serves(self) -> bool:
        with suppress(OSError, PyMongoError):
            socket.create_connection((HOST, self.port), timeout=1).close()
            with MongoClient[dict[str, Any]](HOST, self.port, directConnection=True, timeoutMS=5000) as client:
                if client.admin.command("hello")["isWritablePrimary"]:
                    return True
                self._become_the_only_member(client)
        return False

    def _become_the_only_member(self, client: MongoClient[dict[str, Any]]) -> None:
        members = [{"_id": 0, "host": f"{HOST}:{self.port}"}]
        try:
            config = client.admin.command("replSetGetConfig")["config"]
        except OperationFailure as error:
            if error.code == _NOT_YET_INITIALIZED:
                client.admin.command("replSetInitiate", {"_id": REPLICA_SET, "members": members})
            return
        # Data kept from an earlier run names that run's port.
        if config["members"][0]["host"] != members[0]["host"]:
            client.admin.command("replSetReconfig", config | {"members": members}, force=True)


class Member(Mongo):
    """One of several. It serves once it answers, whatever its role."""

    def hello(self) -> dict[str, Any]:
        """Empty if it does not answer in time."""
        with suppress(OSError, PyMongoError):
            socket.create_connection((HOST, self.port), timeout=1).close()
            with self._connect() as client:
                return client.admin.command("hello")
        return {}

    def reaches_a_majority(self) -> bool:
        """Several times, as a secondary that still reports to a frozen member confirms only one write a heartbeat."""
        with suppress(PyMongoError), self._connect() as client, timeout(2):
            for _ in range(3):
                client.probe.get_collection("writes", write_concern=WriteConcern("majority")).insert_one({})
            return True
        return False

    def _connect(self) -> MongoClient[dict[str, Any]]:
        return MongoClient(HOST, self.port, directConnection=True, timeoutMS=2000)

    def _serves(self) -> bool:
        return bool(self.hello())


class ReplicaSet:
    """Several members, in an empty folder. They elect another primary when theirs is silent for `election_seconds`."""

    def __init__(self, folder: Path, size: int = 3, election_seconds: float = 10) -> None:
        self.members = [Member(folder / f"member-{number}") for number in range(size)]
        # What the members advertise. Before the start, it may be set to proxies that lead to them.
        self.hosts = [f"{HOST}:{member.port}" for member in self.members]
        self._election_milliseconds = round(election_seconds * 1000)

    def url(self, database: str) -> str:
        return f"mongodb://{','.join(self.hosts)}/{database}?replicaSet={REPLICA_SET}"

    def start(self) -> None:
        with ThreadPoolExecutor() as threads:
            list(threads.map(Member.start, self.members))
        config = {
            "_id": REPLICA_SET,
            "members": [{"_id": number, "host": host} for number, host in enumerate(self.hosts)],
            "settings": {
                "electionTimeoutMillis": self._election_milliseconds,
                "heartbeatIntervalMillis": self._election_milliseconds // 5,
            },
        }
        with MongoClient[dict[str, Any]](self.hosts[0], directConnection=True) as client:
            client.admin.command("replSetInitiate", config)
        self.primary()

    def primary(self, without: Collection[Member] = ()) -> Member:
        """Waits until one member is the primary and takes writes, and all others are its secondaries."""
        members = [member for member in self.members if member not in without]
        give_up_at = time.monotonic() + START_SECONDS
        while time.monotonic() < give_up_at:
            hellos = {member: member.hello() for member in members}
            others = [member for member in members if not hellos[member].get("secondary")]
            if len(others) == 1 and hellos[others[0]].get("isWritablePrimary") and others[0].reaches_a_majority():
                return others[0]
            time.sleep(0.2)
        raise DatabaseError(f"The replica set elected no primary within {START_SECONDS} s.")


class Redis(Daemon):
    """Saves nothing, so it always starts empty."""

    program = "redis-server"

    @property
    def url(self) -> str:
        return f"redis://{HOST}:{self.port}"

    def _arguments(self) -> list[str]:
        return ["--bind", HOST, "--port", str(self.port), "--dir", str(self.folder), "--save", ""]

    def _serves(self) -> bool:
        with suppress(OSError), socket.create_connection((HOST, self.port), timeout=1) as connection:
            connection.sendall(b"PING\r\n")
            return connection.recv(16).startswith(b"+PONG")
        return False


class Databases:
    """Both run for the length of a `with` block."""

    def __init__(self, folder: Path, *, small_cache: bool = True) -> None:
        self.mongo = Mongo(folder / "mongo", small_cache=small_cache)
        self.redis = Redis(folder / "redis")

    def mongo_url(self) -> str:
        """Each call names a new, empty database."""
        return self.mongo.url(f"rbs_{secrets.token_hex(6)}")

    @property
    def redis_url(self) -> str:
        return self.redis.url

    def start(self) -> None:
        self.redis.start()
        self.mongo.start()

    def kill(self) -> None:
        self.redis.kill()
        self.mongo.kill()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.redis.stop()
        self.mongo.stop()


def _allow_open_files() -> None:
    """mongod inherits our limit, and keeps a file open for each collection and index of each database."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(_OPEN_FILES, hard), hard))
