"""Counts calls for /metrics and the console. Every process adds its counts to one record, so any can report all.

No label comes from a caller: a project or an action is named only if the configuration or core itself names it.
"""

import asyncio
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection

from msgspec import Struct

from rbs_core.concurrency.tasks import Tasks
from rbs_core.coordination.flusher import Flusher
from rbs_core.coordination.node import Node
from rbs_core.model import clock
from rbs_core.project.project import Project
from rbs_core.storage.interfaces import Signals, Store
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

# A metric's name, then the values of its labels.
Series = tuple[str, ...]

CALLS, BUCKETS, MICROSECONDS, BROKEN_REPLIES = "calls", "buckets", "microseconds", "broken replies"
FAILED_DELIVERIES = "failed deliveries"
BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)
OTHER_ACTION = "other"

_FLUSH_NOW = "metrics"
_WAIT_FOR_OTHERS_SECONDS = 0.15
_GAUGES_LAST = 30 * clock.SECOND
_MAX_PROCESSES = 10_000


class Totals(Struct):
    """The counts of all processes, since the store was made. There is one."""

    counts: list[tuple[Series, int]]


class Gauges(Struct):
    """One process's gauges by their names. They expire unless it stores them again."""

    node_id: str
    values: dict[str, int]
    expires_at: int


TOTALS = Table("metrics", Totals, hashed=False, exported=False)
GAUGES = Table(
    "gauges",
    Gauges,
    key=lambda gauges: (gauges.node_id,),
    order=lambda gauges: gauges.node_id,
    expires_at=lambda gauges: gauges.expires_at,
    exported=False,
)

_TOTALS_KEY = TOTALS.key("totals")


class Metrics:
    """Counts in memory, and adds that to the store at each `flush`. `core_actions` are the names of core's own."""

    def __init__(self, store: Store, signals: Signals, node: Node, core_actions: Collection[str]) -> None:
        self._store = store
        self._signals = signals
        self._node = node
        self._core_actions = core_actions
        # A feature adds a gauge here: its name, and a function that gives its value in this process.
        self.gauges: dict[str, Callable[[], int]] = {}
        # The microseconds, and then the count in each bucket, by project, action and status.
        self._calls: dict[tuple[str, str, int], list[int]] = {}
        self._counts: Counter[Series] = Counter()
        self._flusher = Flusher(store, node.id, "metrics", self._take, lambda counts: [_TOTALS_KEY], _add)
        self._stored_gauges: dict[str, int] = {}
        self._renew_gauges_at = 0
        self._tasks = Tasks()
        signals.listen(_FLUSH_NOW, self._flush_soon)

    def observe(self, project: Project | None, action: str, status: int, seconds: float) -> None:
        """Counts one call, with its status and how long it took."""
        is_named = action in self._core_actions or (project is not None and action in project.named_actions)
        series = (project.id if project else "", action if is_named else OTHER_ACTION, status)
        counts = self._calls.get(series) or self._calls.setdefault(series, [0] * (len(BUCKET_SECONDS) + 2))
        counts[0] += int(seconds * 1_000_000)
        counts[bisect_left(BUCKET_SECONDS, seconds) + 1] += 1

    def count(self, *series: str) -> None:
        """Adds one to a series."""
        self._counts[series] += 1

    async def flush(self) -> None:
        """Stores what this process has counted, and its gauges."""
        await self._flusher.flush()
        gauges = {name: value for name, read in self.gauges.items() if (value := read())}
        now = self._store.now()
        if gauges != self._stored_gauges or (gauges and now > self._renew_gauges_at):
            record = Gauges(self._node.id, gauges, now + _GAUGES_LAST)
            await self._store.commit([], lambda transaction: GAUGES.put(transaction, record))
            self._stored_gauges, self._renew_gauges_at = gauges, now + _GAUGES_LAST // 3

    async def totals(self) -> Counter[Series]:
        """The counts of all processes, which are first asked to flush."""
        if self._node.is_shared:
            self._signals.notify(_FLUSH_NOW)
            await asyncio.sleep(_WAIT_FOR_OTHERS_SECONDS)
        await self.flush()
        return _counts_in(await TOTALS.read(self._store, _TOTALS_KEY))

    async def total_gauges(self) -> Counter[str]:
        """The sum of each gauge over the processes that are running."""
        totals = Counter(dict.fromkeys(self.gauges, 0))
        for gauges in (await GAUGES.scan(self._store, limit=_MAX_PROCESSES)).values():
            totals.update(gauges.values)
        return totals

    def _flush_soon(self, message: bytes) -> None:
        if not self._tasks:
            self._tasks.start(self.flush())

    def _take(self) -> Counter[Series]:
        counts, self._counts = self._counts, Counter()
        for (project_id, action, status), (microseconds, *buckets) in self._calls.items():
            counts[CALLS, project_id, action, str(status)] += sum(buckets)
            counts[MICROSECONDS, project_id, action] += microseconds
            counts.update({(BUCKETS, project_id, action, str(index)): n for index, n in enumerate(buckets) if n})
        self._calls = {}
        return counts


def _add(counts: Counter[Series], transaction: Transaction) -> None:
    totals = _counts_in(TOTALS.get(transaction, _TOTALS_KEY))
    totals.update(counts)
    TOTALS.put(transaction, Totals(list(totals.items())), _TOTALS_KEY)


def _counts_in(totals: Totals | None) -> Counter[Series]:
    return Counter(dict(totals.counts) if totals else {})
