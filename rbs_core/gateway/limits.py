"""Applies the rate limits of a project's template."""

import math

from rbs_core.model.addresses import source_of
from rbs_core.model.errors import RateLimited
from rbs_core.project.call import Call
from rbs_core.storage.interfaces import Counters


class RateLimits:
    """Counts calls in fixed windows, for each caller or address."""

    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    async def apply(self, call: Call) -> None:
        """Counts the call against the first limit that matches its action, and refuses it if that is used up."""
        project, caller, address = call.project, call.caller, call.request.source_ip
        limit = project.limits.first(call.action.name)
        if limit is None or caller.is_admin or address in project.unlimited_networks:
            return
        option = limit.option
        subject = f"address/{source_of(address)}" if option.by == "address" or caller.kind == "unknown" else caller.key
        count, remaining = await self._counters.count(f"{limit.name}/{subject}", option.duration)
        if count > option.max:
            message = f"the rate limit for {option.action} is {option.max} calls in {option.duration} ms"
            raise RateLimited(message, retry_after_seconds=max(1, math.ceil(remaining / 1000)))
