"""Which faults a run injects."""

from collections import Counter

import pytest

from torture.faults.fault import Fault
from torture.plan import Plan
from torture.schedule import TWO_AT_ONCE, UnknownFault, schedule

FAULTS = [Fault(part, part, None) for part in ("disk", "core", "service", "clock")]


def steps(**choices):
    plan = Plan("embedded", **{"seed": 1} | choices)
    return [(step.kind, tuple(fault.part for fault in step.faults), step.seconds) for step in schedule(plan, FAULTS)]


def test_a_count_is_spread_over_the_kinds():
    kinds = Counter(kind for kind, _, _ in steps(count=50, seconds=0))
    assert kinds == dict.fromkeys(["disk", "core", "service", "clock", TWO_AT_ONCE], 10)


def test_the_first_round_outlasts_the_seconds():
    assert len(steps(seconds=0)) == 5


def test_the_seed_decides():
    assert steps(count=20) == steps(count=20) != steps(count=20, seed=2)


def test_a_pair_never_fills_the_disk_of_a_dead_process():
    assert {parts for _, parts, _ in steps(count=100, faults=[TWO_AT_ONCE])} == {
        ("clock", "service"),
        ("clock", "core"),
        ("clock", "disk"),
        ("service", "core"),
        ("service", "disk"),
    }


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(UnknownFault, match=r"No such fault: flood\. There are: disk, core"):
        steps(faults=["flood"])
