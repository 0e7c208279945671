"""The admin's calls on backups."""

from datetime import datetime

import msgspec
from msgspec import Struct

from rbs_core.sdk.actions import Actions


class Backup(Struct, frozen=True, rename="camel"):
    """One backup that was written and read back whole."""

    name: str
    made_at: datetime
    bytes: int


class BackupSchedule(Struct, frozen=True, rename="camel"):
    """How the server makes backups."""

    location: str
    cron: str
    keep: int
    next_at: datetime
    is_running: bool


class BackupList(Struct, frozen=True, rename="camel"):
    """A store's backups, newest first. `schedule` is None if the server makes none."""

    backups: list[Backup] = msgspec.field(name="data")
    last_error: str | None = None
    schedule: BackupSchedule | None = None


class Backups(Actions):
    async def list_backups(self) -> BackupList:
        """The backups of the whole store, and what went wrong in the latest, if anything did."""
        return msgspec.convert(await self.send("rbs.admin.request.LIST_BACKUPS"), BackupList)

    async def back_up(self, *, timeout: float = 86_400) -> None:  # noqa: ASYNC109
        """Returns once one more backup is made and checked. A failure is raised, and the server tries again itself."""
        await self.send("rbs.admin.request.BACK_UP", timeout=timeout, retries=0)
