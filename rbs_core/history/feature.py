"""What the history package adds to the server."""

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.documents.lapses import LAPSES, drop_old_lapses
from rbs_core.gateway.features import Feature
from rbs_core.history.actions import get_document_history, rewind

FEATURE = Feature(
    actions=[get_document_history, rewind],
    tables=[LAPSES],
    tasks=[PeriodicTask(lambda core: drop_old_lapses(core.store), every_seconds=10, leader_only=True)],
)
