"""Kills and freezes processes."""

from asyncio import to_thread
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from random import Random
from typing import Literal, Protocol

from torture.core import Core
from torture.faults.fault import Fault, Survivors
from torture.timeline import Injection, Part

Harm = Literal["kill", "freeze"]
HARMS: tuple[Harm, ...] = ("kill", "freeze")


class Victim(Protocol):
    def kill(self) -> None: ...

    def freeze(self) -> None: ...

    def start(self) -> None: ...


@asynccontextmanager
async def harming(victim: Victim, harm: Harm) -> AsyncIterator[None]:
    await to_thread(victim.kill if harm == "kill" else victim.freeze)
    yield
    await to_thread(victim.start)


def core_faults(cores: Sequence[Core]) -> Iterator[Fault]:
    @asynccontextmanager
    async def harming_a_core(harm: Harm, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        victim = random.choice(cores)
        injection.victims = [victim.name]
        async with harming(victim, harm):
            yield [core for core in cores if core is not victim]

    for harm in HARMS:
        yield Fault(f"{harm} core", "core", partial(harming_a_core, harm))


def server_faults(part: Part, server: Victim, cores: Sequence[Core]) -> Iterator[Fault]:
    """For a server without which documents must still be served."""

    @asynccontextmanager
    async def harming_the_server(harm: Harm, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        async with harming(server, harm):
            yield cores

    for harm in HARMS:
        yield Fault(f"{harm} {part}", part, partial(harming_the_server, harm))
