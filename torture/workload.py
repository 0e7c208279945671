"""Starts operations at a steady rate. The seed decides each of them."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from random import Random

from torture.client import Client, Unanswered
from torture.core import Core
from torture.features.feature import Feature
from torture.operations import Operations
from torture.project import COUNTERS, ITEMS, NOTES

# An operation is left out if one of its processes has so many calls. So a frozen process stalls no other, and a slow
# machine gets less load.
MAX_UNDER_WAY = 20
# So many have ended before the first fault, which then has something of every kind to destroy.
WARM_UP_OPERATIONS = 150


class Workload:
    def __init__(
        self, client: Client, operations: Operations, features: Sequence[Feature], cores: Sequence[Core], seed: int
    ) -> None:
        self._features = features
        self._client = client
        self._operations = operations
        self._cores = cores
        self._seed = seed
        self._ended = 0
        self._is_stopped = False

    async def run(self, rate: float) -> None:
        async with asyncio.TaskGroup() as tasks:
            for number in itertools.count():
                if self._is_stopped:
                    return
                random = Random(f"{self._seed}/{number}")
                cores = random.sample(self._cores, len(self._cores))
                if all(self._client.under_way[core] < MAX_UNDER_WAY for core in (cores[0], cores[-1])):
                    tasks.create_task(self._run_one(random, cores, number))
                await asyncio.sleep(1 / rate)

    def is_warm(self) -> bool:
        return self._ended >= WARM_UP_OPERATIONS and all(feature.is_warm() for feature in self._features)

    def stop(self) -> None:
        self._is_stopped = True

    async def _run_one(self, random: Random, cores: list[Core], number: int) -> None:
        with suppress(Unanswered):
            await self._operate(random, cores, number)
        self._ended += 1

    async def _operate(self, random: Random, cores: list[Core], number: int) -> None:
        do, core, other = self._operations, cores[0], cores[-1]
        note, counter, item = random.choice(NOTES), random.choice(COUNTERS), f"{ITEMS}/i{number}"
        coin = random.random() < 0.5

        async def write_and_read() -> None:
            await do.put(core, note, is_open=coin)
            await do.read(other, note)

        async def create() -> None:
            await do.put(core, item)
            if coin:
                await do.delete(other, item)
                await do.read(core, item)

        async def use_an_ended_login() -> None:
            if logins := do.ended_logins:
                await do.use(core, random.choice(logins[-10:] if coin else logins), refreshes=random.random() < 0.3)

        weights: dict[Callable[[], Awaitable[object]], float] = {
            write_and_read: 3,
            create: 2,
            lambda: do.delete(core, note): 1,
            lambda: do.batch(core, [note, f"{item}a", f"{item}b"]): 2,
            lambda: do.increment(cores, counter, answers=2 if coin else 1): 3,
            lambda: do.event(cores, is_keyed=coin): 3,
            lambda: do.read(core, note if coin else counter): 3,
            lambda: do.log_in_and_out(cores, f"user{number}", all_tokens=coin): 1,
            use_an_ended_login: 3,
        }
        for feature in self._features:
            weights |= {partial(each, random, cores): weight for each, weight in feature.operations().items()}
        [operation] = random.choices(list(weights), list(weights.values()))
        await operation()
