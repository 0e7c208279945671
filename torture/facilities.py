"""What a deployment offers to the load, beside its processes."""

from dataclasses import dataclass
from pathlib import Path

from obstore.store import ObjectStore

from torture.mail import Mailbox


@dataclass(frozen=True)
class Facilities:
    # Holds `config` and the logs, and has room for more.
    folder: Path
    mailbox: Mailbox
    # RBS_SECRET, RBS_ADMIN_TOKEN, RBS_FILES_URL, RBS_BACKUP_URL and, in a cluster, the AWS_ variables.
    # With them, a command reaches the files and the backups past every fault of the network.
    env: dict[str, str]
    files: ObjectStore

    @property
    def admin_token(self) -> str:
        return self.env["RBS_ADMIN_TOKEN"]

    async def stored_files(self) -> list[str]:
        """The names of all that is under RBS_FILES_URL."""
        return [found["path"] for found in await self.files.list().collect_async()]
