"""Decides which faults come, and for how long. The seed decides all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random
from time import monotonic

from torture.faults.fault import Fault
from torture.plan import Plan
from torture.timeline import Part

TWO_AT_ONCE = "two at once"

# Of two faults, the one that is earlier here begins first and ends last. So a process starts again under a wrong clock,
# but only once its servers are back, and the other fault lasts through a whole election.
_ORDER: tuple[Part, ...] = ("clock", "service", "core", "disk", "redis", "s3", "network", "mongo")
# Shares of the longest hold, and how often each comes. Most are short, so that there are many.
_HOLDS = {0.03: 6, 0.06: 6, 0.1: 3, 0.2: 2, 0.5: 1, 0.7: 1, 1: 1}
_KINDS_FOR_EACH_PAIR = 4


class UnknownFault(Exception):
    pass


@dataclass(frozen=True)
class Step:
    kind: str
    faults: Sequence[Fault]
    seconds: float
    # For the faults' own choices.
    random: Random


def schedule(plan: Plan, faults: Sequence[Fault]) -> Iterator[Step]:
    by_kind = {fault.kind: fault for fault in faults}
    every_kind = [*by_kind, *[TWO_AT_ONCE] * (len(faults) // _KINDS_FOR_EACH_PAIR)]
    kinds = every_kind if plan.faults is None else list(plan.faults)
    if unknown := set(kinds) - set(every_kind):
        raise UnknownFault(
            f"No such fault: {', '.join(sorted(unknown))}. There are: {', '.join(dict.fromkeys(every_kind))}."
        )
    return _rounds(plan, kinds, by_kind)


def _rounds(plan: Plan, kinds: list[str], by_kind: dict[str, Fault]) -> Iterator[Step]:
    """Each goes through the kinds in a new order."""
    pairs = _pairs(list(by_kind.values()))
    random, end_at, done = Random(plan.seed), monotonic() + plan.seconds, 0
    while kinds:
        for kind in random.sample(kinds, len(kinds)):
            is_time_up = done >= len(kinds) and monotonic() > end_at
            if done == plan.count or (plan.count is None and is_time_up):
                return
            [share] = random.choices(list(_HOLDS), list(_HOLDS.values()))
            chosen = random.choice(pairs) if kind == TWO_AT_ONCE else [by_kind[kind]]
            yield Step(kind, chosen, plan.hold_seconds * share, Random(random.random()))
            done += 1


def _pairs(faults: Sequence[Fault]) -> list[tuple[Fault, Fault]]:
    ordered = sorted(faults, key=lambda fault: _ORDER.index(fault.part))
    # It takes a running process to fill the disk.
    return [
        (first, second)
        for first, second in combinations(ordered, 2)
        if first.part != second.part and (first.part, second.part) != ("core", "disk")
    ]
