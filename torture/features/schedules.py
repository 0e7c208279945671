"""Each due time of a schedule makes one delivery, and no run overlaps the one before.

Both schedules are due every second. The service takes longer than that for one of them.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from torture.features.feature import Feature
from torture.history import Arrival, History
from torture.project import SLOW_TICK, TICK
from torture.versions import Documents

# A clock that is set back by more than this starts each schedule again.
_RESTART_SECONDS = 3 * 3600


class Schedules(Feature):
    def is_warm(self) -> bool:
        return all(len(runs_of(self._history, action)) > 1 for action in (TICK, SLOW_TICK))


def runs_of(history: History, action: str) -> list[list[Arrival]]:
    """The attempts at each run, in the order in which the runs first arrived."""
    runs: dict[str, list[Arrival]] = {}
    for arrival in history.arrivals:
        if arrival.action == action:
            runs.setdefault(arrival.delivery_id, []).append(arrival)
    return list(runs.values())


def each_due_time_runs_once(history: History, documents: Documents) -> Iterator[str]:
    for action in (TICK, SLOW_TICK):
        runs = runs_of(history, action)
        for number, (run, *repeats) in enumerate(runs):
            name = f"the run of {action} for {run.due:.0f}"
            # At most one run waits behind another, which bounds the clocks that can have queued it.
            since = runs[number - 2][0].at if number > 1 else -inf
            if run.due % 1 or any(repeat.due != run.due for repeat in repeats):
                yield f"{name} carries a time at which it was not due"
            if history.is_early(run.at, run.due, since, run.at):
                yield f"{name} came {run.due - run.at:.2f} s early"
            if number + 1 == len(runs):
                break
            following = runs[number + 1][0]
            if following.due <= run.due and history.clock_error(since, following.at) < _RESTART_SECONDS:
                yield f"{name} was followed by one for {following.due:.0f}"
            # A run stands for the times that are missed until it starts, and for no later ones.
            if following.due - 1 > run.due and history.is_early(run.at, following.due - 1, since, following.at):
                yield f"{name} had started, and yet none ran for {following.due - 1:.0f}"
        last_due = runs[-1][0].due if runs else -inf
        if last_due < history.epoch + history.stopped_at < inf and not _may_be_waiting(history):
            yield f"{action} stopped running"


def _may_be_waiting(history: History) -> bool:
    """After a clock was ahead, the due times that it has dealt with do not come again."""
    ahead = (fault for fault in history.faults if 0 < fault.clock_offset < _RESTART_SECONDS)
    return any(fault.ended + fault.clock_offset > history.stopped_at for fault in ahead)


def runs_never_overlap(history: History, documents: Documents) -> Iterator[str]:
    for action in (TICK, SLOW_TICK):
        for attempts, [later, *_] in pairwise(runs_of(history, action)):
            if later.at < min(attempt.answered_at for attempt in attempts):
                yield f"the run of {action} for {later.due:.0f} began before the last one was answered"
