"""Makes the service misbehave. Documents must be served all the while."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from random import Random

from torture.core import Core
from torture.faults.fault import Fault, Survivors
from torture.service_faults import Misbehaviour, Service
from torture.timeline import Injection


def service_faults(service: Service, cores: Sequence[Core]) -> Iterator[Fault]:
    @asynccontextmanager
    async def misbehaving(how: Misbehaviour, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        service.misbehaviour = how
        yield cores
        service.misbehaviour = None

    yield Fault("slow the service", "service", partial(misbehaving, "slow"))
    yield Fault("fail the service", "service", partial(misbehaving, "fail"))
    yield Fault("hang up the service", "service", partial(misbehaving, "hang up"))
