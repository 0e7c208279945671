"""Kills and freezes MongoDB's members. Processes must serve from the moment that the others have a primary."""

from asyncio import gather, sleep, to_thread
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from random import Random

from tools.databases import Member, ReplicaSet
from torture.core import Core
from torture.faults.fault import Fault, Survivors
from torture.faults.processes import HARMS, Harm, harming
from torture.timeline import Injection


async def primary_first(mongo: ReplicaSet, random: Random) -> list[Member]:
    primary = await to_thread(mongo.primary)
    return sorted(random.sample(mongo.members, len(mongo.members)), key=lambda member: member is not primary)


def member_faults(mongo: ReplicaSet, cores: Sequence[Core]) -> Iterator[Fault]:
    @asynccontextmanager
    async def harming_one(rank: int, harm: Harm, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        member = (await primary_first(mongo, random))[rank]
        injection.victims = [member.name]
        async with harming(member, harm):
            await to_thread(mongo.primary, without=[member])
            yield cores
        await to_thread(mongo.primary)

    @asynccontextmanager
    async def losing_the_majority(random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        """The primary writes alone and dies, and the others go on without those writes, which it must roll back."""
        primary, *secondaries = await primary_first(mongo, random)
        await gather(*(to_thread(member.kill) for member in secondaries))
        await sleep(1)
        async with harming(primary, "kill"):
            await gather(*(to_thread(member.start) for member in secondaries))
            await to_thread(mongo.primary, without=[primary])
            yield cores
        await to_thread(mongo.primary)

    for harm in HARMS:
        yield Fault(f"{harm} primary", "mongo", partial(harming_one, 0, harm))
        yield Fault(f"{harm} secondary", "mongo", partial(harming_one, 1, harm))
    yield Fault("lose the majority", "mongo", losing_the_majority)
