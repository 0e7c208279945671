"""The choices of one run."""

from collections.abc import Sequence
from dataclasses import dataclass

RATES = {"cluster": 60, "embedded": 300}
CALL_SECONDS = 30


@dataclass(frozen=True)
class Plan:
    mode: str
    seed: int
    # Rounds of faults go on for so long. The first is always completed.
    seconds: float = 120
    sabotage: str | None = None
    # The kinds of fault in a round. None is all.
    faults: Sequence[str] | None = None
    # The longest that a fault lasts, unless the others need longer to serve again. It outlasts every short lease.
    hold_seconds: float = 10
    recovery_seconds: float = 10
    # For events and changes to arrive, after each fault and at the end.
    arrival_seconds: float = 60
    # Far below MongoDB's own 10 s. The faults that leave no primary for as long as they last stand for slow elections.
    election_seconds: float = 2
    may_mount: bool = True
    # The share of the mode's full rate of operations.
    load: float = 1
    # The factor by which every time limit is widened for a busy machine. The two above already hold it.
    patience: float = 1
    # So many faults, in place of `seconds`.
    count: int | None = None

    @property
    def operations_per_second(self) -> float:
        return RATES[self.mode] * self.load
