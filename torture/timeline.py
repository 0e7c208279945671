"""Which faults were active when. All times are of the history's monotonic clock."""

from collections.abc import Iterable
from math import inf
from typing import Literal

from msgspec import Struct

Part = Literal["clock", "core", "disk", "mongo", "network", "redis", "s3", "service"]


class Injection(Struct):
    """One fault. Two at once are two of these."""

    kind: str
    part: Part
    began: float
    # When it was undone.
    ended: float = inf
    # When every process had shown that it works again.
    recovered: float = inf
    # What it hit, such as the names of processes.
    victims: list[str] = []
    # How many seconds the victims' clocks were ahead. They jump back when it ends.
    clock_offset: float = 0
    # How the network was cut.
    manner: str = ""

    @property
    def description(self) -> str:
        details = [
            *(name for name in self.victims if name != "core"),
            self.manner,
            f"{self.clock_offset:+g} s" if self.clock_offset else "",
        ]
        return f"{self.kind} ({', '.join(filter(None, details))})" if any(details) else self.kind


def active(faults: Iterable[Injection], began: float, ended: float, *parts: Part) -> list[Injection]:
    """The faults that lasted, or were being recovered from, at some time in that span. No `parts` is all of them."""
    return [
        fault
        for fault in faults
        if fault.began <= ended and began <= fault.recovered and (not parts or fault.part in parts)
    ]


def clock_error(faults: Iterable[Injection], began: float, ended: float) -> float:
    """The most seconds by which any process's clock was wrong in that span, either way."""
    return max((abs(fault.clock_offset) for fault in active(faults, began, ended, "clock")), default=0)
