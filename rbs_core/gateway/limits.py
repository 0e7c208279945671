"""Applies the rate limits of a project's template."""

import math

from rbs_core.model.addresses import source_of
from rbs_core.model.errors import RateLimited
from rbs_core.project.call import Call
from rbs_core.project.project import Limit
from rbs_core.storage.interfaces import Counters


class RateLimits:
    """Counts calls in fixed windows, for each caller or address."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    async def apply(self, call: Call) -> None:
        """Counts the call against the first limit that matches its action, and refuses it if that is used up."""
        limit = _limit_of(call)
        if limit is None:
            return
        option = limit.option
        count, remaining = await self._counters.count(f"{limit.name}/{_subject(call, limit)}", option.duration)
        if count > option.max:
            message = f"the rate limit for {option.action} is {option.max} calls in {option.duration} ms"
            raise RateLimited(message, retry_after_seconds=max(1, math.ceil(remaining / 1000)))


def _limit_of(call: Call) -> Limit | None:
    project = call.project
    if call.caller.is_admin or not project.limits or call.request.source_ip in project.unlimited_networks:
        return None
    return project.limits.first(call.action.name)


def _subject(call: Call, limit: Limit) -> str:
    caller = call.caller
    if limit.option.by == "address" or caller.kind == "unknown":
        return f"address/{source_of(call.request.source_ip)}"
    return caller.key
