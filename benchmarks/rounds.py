"""Compares loads fairly on a machine whose speed drifts."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.load import CONNECTIONS, Load, Mix, drive

_MAX_WARM_UP_SECONDS = 60


@dataclass(frozen=True)
class Rounds:
    warm_up: Load
    measured: Sequence[Load]

    @property
    def rate(self) -> float:
        return statistics.median(load.rate for load in self.measured)

    @property
    def p99_seconds(self) -> float:
        return statistics.median(load.p99_seconds for load in self.measured)

    @property
    def loads(self) -> list[Load]:
        return [self.warm_up, *self.measured]

    @property
    def calls(self) -> int:
        return sum(load.calls for load in self.loads)

    @property
    def extremes(self) -> str:
        rates = [load.rate for load in self.measured]
        return f"{min(rates):,.0f} to {max(rates):,.0f}"


def take_turns(
    mixes: Sequence[Mix], *, rounds: int, seconds: int, warm_up_calls: int = 500, connections: int = CONNECTIONS
) -> list[Rounds]:
    """In each round every mix runs once, so that a change in the machine's load meets them all."""
    warm_ups = [drive(mix, _MAX_WARM_UP_SECONDS, stop_after=warm_up_calls, connections=connections) for mix in mixes]
    turns = [[drive(mix, seconds, connections=connections) for mix in mixes] for _ in range(rounds)]
    return [Rounds(warm_up, measured) for warm_up, *measured in zip(warm_ups, *turns, strict=True)]
