"""A history, sorted by document."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate
from math import inf

from torture.history import Change, Data, History, Write


class _RunningMax:
    """Finds the write with the highest value among those whose time is before a given one, without a scan."""

    def __init__(self, writes: list[Write], time: Callable[[Write], float], value: Callable[[Write], float]) -> None:
        in_order = sorted(writes, key=time)
        self._times = list(map(time, in_order))
        self._highest = list(accumulate(in_order, partial(max, key=value)))

    def before(self, time: float) -> Write | None:
        count = bisect_left(self._times, time)
        return self._highest[count - 1] if count else None


class Versions:
    """One document's writes, and its changes in the order of their first arrival."""

    def __init__(self) -> None:
        self.writes: list[Write] = []
        self.changes: list[Change] = []
        # Places in `changes`.
        self.place_of_op: dict[str, int] = {}
        self.place_of_token: dict[str, int] = {}
        # Its data at the end.
        self.last: Data | None = None

    def add(self, change: Change) -> None:
        self.place_of_token.setdefault(change.token, len(self.changes))
        if change.new:
            self.place_of_op.setdefault(change.new["op"], len(self.changes))
        self.changes.append(change)

    def objection_to(self, op: str | None, began: float, ended: float) -> str | None:
        """Why a read between these times cannot have found the version of `op`, or with None no document."""
        latest = self._latest_start.before(began)
        if op is None:
            if latest is None:
                return None
            source = self._last_delete_to_end.before(ended)
        elif (source := self._writes_by_op.get(op)) is None or source.began >= ended:
            return f"holds {op}, which nobody had sent"
        later = latest if latest and (source is None or latest.began > source.ended) else None
        # Between writes that overlapped, the order of their changes decides.
        last_placed = self._last_place.before(began)
        if op in self.place_of_op and last_placed and self._place_of(last_placed) > self.place_of_op[op]:
            later = later or last_placed
        if later:
            return f"holds {op or 'nothing'}, though the later {later.kind} {later.op} was acknowledged"
        if op is None and not self.may_be_absent(began, ended):
            return "holds nothing, though no change had deleted it"
        return None

    def may_be_absent(self, began: float, ended: float) -> bool:
        """Whether its changes leave a moment without the document between these times."""
        before, after = self._last_place.before(began), self._first_place.before(-ended)
        # A change that is missing or out of place breaks another promise, and it may be a delete.
        if before is None or not self._is_unbroken:
            return True
        deletes, end = self._places_of_deletes, self._place_of(after) if after else len(self.changes)
        return bisect_left(deletes, self._place_of(before)) < bisect_left(deletes, end)

    def replaced_by(self, write: Write) -> float:
        """The time by which another write had surely taken its place."""
        return min((other.ended for other in self.writes if other.began > write.ended), default=inf)

    def _place_of(self, write: Write) -> int:
        return self.place_of_op[write.op]

    @cached_property
    def _writes_by_op(self) -> dict[str, Write]:
        return {write.op: write for write in self.writes}

    @cached_property
    def _placed(self) -> list[Write]:
        return [write for write in self.writes if write.op in self.place_of_op]

    @cached_property
    def _latest_start(self) -> _RunningMax:
        """Of the writes that were acknowledged before a time, the last to be sent."""
        return _RunningMax(self.writes, lambda write: write.ended, lambda write: write.began)

    @cached_property
    def _last_delete_to_end(self) -> _RunningMax:
        """Of the deletes that were sent before a time, the last to be acknowledged."""
        deletes = [write for write in self.writes if write.kind == "delete"]
        return _RunningMax(deletes, lambda write: write.began, lambda write: write.ended)

    @cached_property
    def _last_place(self) -> _RunningMax:
        """Of the writes that were acknowledged before a time, the one whose change came last."""
        return _RunningMax(self._placed, lambda write: write.ended, self._place_of)

    @cached_property
    def _first_place(self) -> _RunningMax:
        """Of the writes that were sent after a time, which is given negated, the one whose change came first."""
        return _RunningMax(self._placed, lambda write: -write.began, lambda write: -self._place_of(write))

    @cached_property
    def _is_unbroken(self) -> bool:
        olds, news = [change.old for change in self.changes], [change.new for change in self.changes]
        return [*olds, self.last] == [None, *news]

    @cached_property
    def _places_of_deletes(self) -> list[int]:
        return [place for place, change in enumerate(self.changes) if change.new is None]


Documents = dict[str, Versions]


def by_document(history: History) -> Documents:
    documents: Documents = defaultdict(Versions)
    for write in history.writes:
        documents[write.path].writes.append(write)
    for path, data in history.documents.items():
        documents[path].last = data
    # Delivery is at least once, so a subscriber passes over an id that it has finished.
    finished: set[str] = set()
    for change in history.changes:
        if change.delivery_id not in finished:
            finished.add(change.delivery_id)
            documents[change.path].add(change)
    return documents
