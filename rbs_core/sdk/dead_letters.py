"""The admin's calls on the events that a service failed to take."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from rbs_core.sdk.actions import Actions


class DeadLetter(Struct, frozen=True, rename="camel"):
    """An event that ran out of attempts. `failed_at` is None if version 0.1.0 stored it."""

    delivery_id: str
    service_id: str
    action: str
    payload: Any
    attempts: int
    last_error: str
    failed_at: datetime | None


class DeadLetters(Actions):
    async def dead_letters(self, service_id: str = "") -> AsyncGenerator[DeadLetter, None]:
        """The dead letters of one service or of all, by service and then oldest first."""
        payload = {"serviceId": service_id}
        while True:
            page = await self.send("rbs.admin.request.LIST_DEAD_LETTERS", payload)
            for letter in page["data"]:
                yield msgspec.convert(letter, DeadLetter)
            if page["_paginationToken"] is None:
                return
            payload["_paginationToken"] = page["_paginationToken"]

    async def retry_dead_letter(self, delivery_id: str) -> None:
        """Queues it again, with a fresh allowance of attempts."""
        await self.send("rbs.admin.request.RETRY_DEAD_LETTER", {"deliveryId": delivery_id})

    async def retry_all_dead_letters(self, service_id: str = "", *, timeout: float = 3600) -> int:  # noqa: ASYNC109
        """Queues those of one service or of all again, and gives how many."""
        response = await self.send(
            "rbs.admin.request.RETRY_ALL_DEAD_LETTERS", {"serviceId": service_id}, timeout=timeout, retries=0
        )
        return int(response["retried"])

    async def delete_dead_letter(self, delivery_id: str) -> None:
        """Drops it for good. It also succeeds if there is no such letter."""
        await self.send("rbs.admin.request.DELETE_DEAD_LETTER", {"deliveryId": delivery_id})
