"""Makes clocks jump. Each fault is two jumps, since the clock is put right at its end."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from random import Random

from torture.core import Core
from torture.faults.fault import Fault, Survivors
from torture.timeline import Injection

# Within a lease, past every lease, past a code's life, and past what a schedule takes for a mere correction.
_JUMP_SECONDS = (3, 40, 600, 4 * 3600)


def clock_faults(cores: Sequence[Core]) -> Iterator[Fault]:
    @asynccontextmanager
    async def moving(count: int, sign: int, random: Random, injection: Injection) -> AsyncIterator[Survivors]:
        victims = random.sample(cores, count)
        injection.victims = sorted(core.name for core in victims)
        injection.clock_offset = sign * random.choice(_JUMP_SECONDS)
        for core in victims:
            core.clock.set_ahead(injection.clock_offset)
        yield cores
        for core in victims:
            core.clock.set_ahead(0)

    for direction, sign in (("ahead", 1), ("back", -1)):
        yield Fault(f"set a clock {direction}", "clock", partial(moving, 1, sign))
        if len(cores) > 1:
            yield Fault(f"set all clocks {direction}", "clock", partial(moving, len(cores), sign))
