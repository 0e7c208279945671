"""What the backup package adds to the server."""

from rbs_core.backup.actions import back_up, list_backups
from rbs_core.backup.importing import UNFINISHED_IMPORT
from rbs_core.backup.retention import TRIM_SECONDS, start_history, trim_change_log
from rbs_core.backup.scheduler import BACKUP_OWNER, BACKUP_STATE, BackupScheduler
from rbs_core.backup.summary import IMPORTS
from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.coordination.history_bounds import HISTORY_BOUNDS
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.storage.root_secret import REMEMBERED_SECRET


async def _start(core: Core) -> None:
    await start_history(core)
    if core.settings.backup_url:
        await core.get(BackupScheduler).start()


async def _back_up_if_due(core: Core) -> None:
    if core.settings.backup_url:
        await core.get(BackupScheduler).back_up_if_due()


FEATURE = Feature(
    actions=[list_backups, back_up],
    components=[Component(BackupScheduler, BackupScheduler)],
    tables=[IMPORTS, UNFINISHED_IMPORT, REMEMBERED_SECRET, HISTORY_BOUNDS, BACKUP_STATE, BACKUP_OWNER],
    tasks=[
        PeriodicTask(trim_change_log, every_seconds=TRIM_SECONDS, leader_only=True),
        PeriodicTask(_back_up_if_due, every_seconds=1),
    ],
    on_start=_start,
)
