"""The admin's actions on backups. They concern the whole store, whichever project they are sent to."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import Meta

from rbs_core.backup.making import describe_failure
from rbs_core.backup.scheduler import BackupScheduler
from rbs_core.files.locations.interface import LocationFailed
from rbs_core.gateway.actions import Payload, action
from rbs_core.gateway.core import Core
from rbs_core.model.clock import iso_time
from rbs_core.model.errors import Conflict, Unavailable
from rbs_core.project.call import Call


class ListBackups(Payload):
    """No fields."""


class BackupInfo(TypedDict):
    """One backup that was written and read back whole."""

    name: Annotated[str, Meta(description="Its name, which `rbs-core import --backup` takes.")]
    madeAt: Annotated[
        str, Meta(description="When it began, as an RFC 3339 time. It holds all that was written before.")
    ]
    bytes: Annotated[int, Meta(description="The size of its export and of its files, which other backups may share.")]


class BackupSchedule(TypedDict):
    """How the server makes backups."""

    location: Annotated[str, Meta(description="The folder or bucket of `--backup-url`.")]
    cron: Annotated[str, Meta(description="The line of `--backup-cron`, which is read in UTC.")]
    keep: Annotated[int, Meta(description="How many backups are kept.")]
    nextAt: Annotated[str, Meta(description="When the next backup or retry is due, as an RFC 3339 time.")]
    isRunning: Annotated[bool, Meta(description="Whether a backup is being made.")]


class BackupList(TypedDict):
    """A store's backups."""

    data: Annotated[list[BackupInfo], Meta(description="The backups, newest first. Empty if they cannot be listed.")]
    lastError: Annotated[
        str | None, Meta(description="What went wrong in the latest backup or in this listing, or null if nothing did.")
    ]
    schedule: NotRequired[Annotated[BackupSchedule, Meta(description="Absent if the server has no `--backup-url`.")]]


@action("rbs.admin.request.LIST_BACKUPS")
async def list_backups(core: Core, call: Call, payload: ListBackups) -> BackupList:
    """Answers the backups of the whole store, and whether the latest attempt failed."""
    if not core.settings.backup_url:
        return {"data": [], "lastError": None}
    scheduler = core.get(BackupScheduler)
    state = await scheduler.state()
    error, is_running = scheduler.last_error(state), scheduler.is_running(state)
    try:
        backups = await scheduler.repository.backups()
    except LocationFailed as failure:
        backups, error = [], describe_failure(failure, scheduler.repository)
    return {
        "data": [
            {"name": each.name, "madeAt": each.made_at, "bytes": each.export_bytes + each.file_bytes}
            for each in backups
        ],
        "lastError": error,
        "schedule": {
            "location": scheduler.repository.location.description,
            "cron": core.settings.backup_cron,
            "keep": core.settings.backup_keep,
            "nextAt": iso_time(scheduler.next_at(state)),
            "isRunning": is_running,
        },
    }


class BackUp(Payload):
    """No fields."""


@action(
    "rbs.admin.request.BACK_UP",
    writes=True,
    errors=[(Conflict, "The server has no `--backup-url`."), (Unavailable, "The backup failed. The message says why.")],
)
async def back_up(core: Core, call: Call, payload: BackUp) -> None:
    """Makes one more backup of the whole store, after any that is under way, and answers once it has been checked."""
    if not core.settings.backup_url:
        raise Conflict("no backups are configured; start the server with --backup-url")
    outcome = await core.get(BackupScheduler).back_up()
    if outcome.backup is None:
        raise Unavailable(f"the backup failed. {outcome.error}")
