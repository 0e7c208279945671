"""What the load asks of each feature."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from random import Random

from torture.client import Client
from torture.core import Core
from torture.facilities import Facilities
from torture.history import History

# It gets the processes in a random order, and may raise Unanswered.
Operation = Callable[[Random, Sequence[Core]], Awaitable[None]]


class Feature:
    """Makes one feature's calls, and enters them in the history. It judges nothing."""

    def __init__(self, client: Client, cores: Sequence[Core], facilities: Facilities, history: History) -> None:
        self._client = client
        self._cores = cores
        self._facilities = facilities
        self._history = history
        self._names = (f"{type(self).__name__.lower()}{number}" for number in itertools.count(1))

    def operations(self) -> dict[Operation, float]:
        """Its part of the workload, with each operation's weight."""
        return {}

    def is_warm(self) -> bool:
        """Whether each of its checks has something to judge."""
        return True

    async def run(self, random: Random) -> None:
        """What it does beside the workload, until it is cancelled."""

    async def probe(self, core: Core) -> None:
        """Calls that every process must answer again after each fault."""

    async def stop(self) -> None:
        """Called once, when the workload has ended."""

    async def read_the_end(self) -> None:
        """Reads the final state. It is repeated until all has arrived."""
