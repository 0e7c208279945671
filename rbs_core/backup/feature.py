"""What the backup package adds to the server."""

from rbs_core.backup.importing import UNFINISHED_IMPORT
from rbs_core.backup.retention import TRIM_SECONDS, start_history, trim_change_log
from rbs_core.backup.summary import IMPORTS
from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.coordination.history_bounds import HISTORY_BOUNDS
from rbs_core.gateway.features import Feature
from rbs_core.storage.root_secret import REMEMBERED_SECRET

FEATURE = Feature(
    tables=[IMPORTS, UNFINISHED_IMPORT, REMEMBERED_SECRET, HISTORY_BOUNDS],
    tasks=[PeriodicTask(trim_change_log, every_seconds=TRIM_SECONDS, leader_only=True)],
    on_start=start_history,
)
