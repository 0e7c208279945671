"""The admin's calls on the history of documents."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import msgspec
from msgspec import Struct

from rbs_core.sdk.actions import Actions
from rbs_core.sdk.values import ChangedBy, FileInfo


class PastChange(Struct, frozen=True, rename="camel"):
    """One change in a document's history."""

    type: Literal["CREATED", "UPDATED", "DELETED"]
    # The whole document after the change, or None after a delete.
    data: dict[str, Any] | None
    update_token: str
    changed_at: datetime
    # None for an expiry, and when a socket has closed.
    changed_by: ChangedBy | None
    file: FileInfo | None = None
    # A rewind made it.
    rewind: bool = False


class Rewound(Struct, frozen=True):
    """What a rewind did, or would do, in numbers of documents."""

    restored: int
    deleted: int
    skipped: int


class History(Actions):
    async def history(self, path: str) -> AsyncIterator[PastChange]:
        """For the admin: the changes of one document, newest first. It reads a page at a time."""
        payload = {"path": path}
        while True:
            page = await self.send("rbs.admin.request.DOCUMENT_HISTORY", payload)
            for change in msgspec.convert(page["data"], list[PastChange]):
                yield change
            if page["_paginationToken"] is None:
                return
            payload["_paginationToken"] = page["_paginationToken"]

    async def rewind(
        self,
        path: str,
        to: datetime | timedelta,
        *,
        dry_run: bool = False,
        timeout: float = 86_400,  # noqa: ASYNC109
    ) -> Rewound:
        """For the admin: gives all at and beneath `path` back what it had at a time, or so long ago.

        A `datetime` without a zone is local time. A rewind that fails is not repeated, as the counts would then be low.
        """
        moment = datetime.now(UTC) - abs(to) if isinstance(to, timedelta) else to.astimezone(UTC)
        payload = {"path": path, "to": moment, "dryRun": dry_run}
        return msgspec.convert(
            await self.send("rbs.admin.request.REWIND", payload, timeout=timeout, retries=0), Rewound
        )
