"""What a run prints about its deployments."""

from collections import Counter, defaultdict
from time import monotonic

from torture.checker import PROMISES
from torture.history import History
from torture.plan import Plan

_EXAMPLES = 3


def report(history: History, broken: dict[str, list[str]]) -> str:
    """Of one deployment."""
    operations = history.operations()
    unanswered = len({write.op for write in history.writes if not write.is_acknowledged})
    frames = sum(len(watch.frames) for watch in history.watches)
    lines = [
        f"{sum(operations.values())} operations checked",
        "  " + ", ".join(f"{count} {kind}" for kind, count in operations.items()),
        f"  {unanswered} writes, batches and increments were never acknowledged",
        f"  {len(history.changes)} changes arrived, and {frames} documents in {len(history.watches)} watches",
        "kept: " + ", ".join(name for name in PROMISES if name not in broken),
    ]
    for name, violations in broken.items():
        lines.append(f"{name}: BROKEN {len(violations)} times")
        lines += [f"  {violation}" for violation in violations[:_EXAMPLES]]
    return "\n".join(lines)


class Summary:
    """The totals of all deployments of one mode."""

    def __init__(self, plan: Plan) -> None:
        self.broken: list[str] = []
        self._plan = plan
        self._began = monotonic()
        self._seeds: list[int] = []
        self._kinds: Counter[str] = Counter()
        self._operations = 0
        self._slowest: defaultdict[str, float] = defaultdict(float)

    def add(self, seed: int, kinds: list[str], history: History, broken: list[str]) -> None:
        self.broken += broken
        self._seeds.append(seed)
        self._kinds.update(kinds)
        self._operations += sum(history.operations().values())
        for recovery in history.recoveries:
            self._slowest[recovery.task] = max(self._slowest[recovery.task], recovery.seconds)

    def line(self) -> str:
        plan, first, last = self._plan, self._seeds[0], self._seeds[-1]
        seeds = f"seed {first}" if first == last else f"seeds {first} to {last}"
        parts = [
            f"{plan.mode}, {seeds}: " + (f"BROKEN {', '.join(self.broken)}" if self.broken else "all kept"),
            f"{self._kinds.total()} faults and {self._operations} operations in {monotonic() - self._began:.0f} s",
            f"load {plan.load:g}",
            f"time limits widened {plan.patience:g} times" if plan.patience != 1 else "usual time limits",
            "slowest to " + ", ".join(f"{task} {seconds:.1f} s" for task, seconds in sorted(self._slowest.items())),
            ", ".join(f"{count} {kind}" for kind, count in sorted(self._kinds.items())),
        ]
        return "; ".join(parts)
