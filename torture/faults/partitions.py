"""Cuts the network between the parts of a cluster."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from functools import partial
from itertools import product
from random import Random

from tools.databases import ReplicaSet
from torture.core import Core
from torture.faults.fault import Fault, Survivors
from torture.faults.members import primary_first
from torture.network import CUTS, STRANGER, Network, Route
from torture.timeline import Injection


class Partitions:
    def __init__(self, network: Network, mongo: ReplicaSet, cores: Sequence[Core]) -> None:
        self._network = network
        self._mongo = mongo
        self._cores = cores

    def faults(self) -> Iterator[Fault]:
        members = [member.name for member in self._mongo.members]
        for name, servers in {"mongo": members, "redis": ["redis"], "s3": ["s3"]}.items():
            yield Fault(f"cut a core off {name}", "network", partial(self._cutting_cores_off, 1, servers))
            yield Fault(
                f"cut all cores off {name}", "network", partial(self._cutting_cores_off, len(self._cores), servers)
            )
        yield Fault("isolate a core", "network", partial(self._cutting_cores_off, 1, [*members, "redis", "s3"]))
        yield Fault("isolate the primary", "mongo", partial(self._isolating_a_member, 0))
        yield Fault("isolate a secondary", "mongo", partial(self._isolating_a_member, 1))
        yield Fault("isolate the primary with a core", "mongo", self._splitting)
        yield Fault("cut members one way", "mongo", self._cutting_one_way)

    @asynccontextmanager
    async def _cutting_cores_off(
        self, count: int, servers: list[str], random: Random, injection: Injection
    ) -> AsyncIterator[Survivors]:
        victims = random.sample(self._cores, count)
        injection.victims = sorted(core.name for core in victims)
        # A stranger is a process's child, which makes a backup.
        clients = [*injection.victims, STRANGER] if count == len(self._cores) else injection.victims
        keeps_mongo = set(servers) <= {"redis", "s3"}
        with self._cutting(product(clients, servers), random, injection):
            yield [core for core in self._cores if keeps_mongo or core not in victims]

    @asynccontextmanager
    async def _isolating_a_member(self, rank: int, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        """Only from the other members. Every process still reaches it, even while it takes itself for the primary."""
        members = await primary_first(self._mongo, random)
        victim = members.pop(rank)
        injection.victims = [victim.name]
        with self._cutting(_between([victim.name], [member.name for member in members]), random, injection):
            await to_thread(self._mongo.primary, without=[victim])
            yield self._cores
        await to_thread(self._mongo.primary)

    @asynccontextmanager
    async def _splitting(self, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        """One process is left with the old primary, and never hears of the new one."""
        primary, *secondaries = await primary_first(self._mongo, random)
        victim, *survivors = random.sample(self._cores, len(self._cores))
        injection.victims = [primary.name, victim.name]
        majority = [*(member.name for member in secondaries), *(core.name for core in survivors), "redis", "s3"]
        with self._cutting(_between(injection.victims, majority), random, injection):
            await to_thread(self._mongo.primary, without=[primary])
            yield survivors
        await to_thread(self._mongo.primary)

    @asynccontextmanager
    async def _cutting_one_way(self, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        """The primary cannot call one or both secondaries, or they cannot call it. MongoDB may not settle."""
        primary, *secondaries = (member.name for member in await primary_first(self._mongo, random))
        callers, called = random.sample([[primary], secondaries[: random.randint(1, 2)]], 2)
        injection.victims = [f"{caller} to {target}" for caller, target in product(callers, called)]
        with self._cutting(product(callers, called), random, injection):
            yield ()
        await to_thread(self._mongo.primary)

    def _cutting(self, routes: Iterable[Route], random: Random, injection: Injection) -> AbstractContextManager[None]:
        cut = random.choice(CUTS)
        injection.manner = cut
        return self._network.cutting(set(routes), cut)


def _between(some: Sequence[str], others: Sequence[str]) -> list[Route]:
    return [*product(some, others), *product(others, some)]
