"""Bounds on the work of one query."""

from dataclasses import dataclass, field

from rbs_core.documents.scans import ROWS_IN_A_CHUNK
from rbs_core.gateway.paging import PageLimits


@dataclass(frozen=True)
class QueryLimits:
    """How long a query or a listing may run, and how much it reads before other calls get a turn."""

    page: PageLimits = field(default_factory=PageLimits)
    max_seconds: float = 10.0
    rows_in_a_chunk: int = ROWS_IN_A_CHUNK
    # Of those that the database counts without reading them.
    rows_in_a_count: int = 50_000
