"""Carries out a plan when its turn comes, and as the caller's headers ask: at once, only once, or in the background."""

import re
from collections.abc import Awaitable

from rbs_core.gateway.admission import Admission, AdmissionLimits
from rbs_core.gateway.async_calls import AsyncCalls
from rbs_core.gateway.core import Core
from rbs_core.gateway.idempotency.keys import IdempotencyKeys
from rbs_core.gateway.plans import Plan, carry_out
from rbs_core.model.reply import Reply
from rbs_core.project.call import Call
from rbs_core.storage.essential import essential_writes

_RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)


class Dispatcher:
    """The pipeline's last step."""

    def __init__(self, core: Core) -> None:
        self._store = core.store
        self._admission = Admission(core.limits(AdmissionLimits))
        self._async_calls = core.get(AsyncCalls)
        self._idempotency = IdempotencyKeys(core)

    async def dispatch(self, call: Call, plan: Plan) -> Reply:
        """Runs the plan within the limit on calls of its kind, honouring the headers Prefer and Idempotency-Key."""
        limit = self._admission.limit_for(call)
        if not limit.enter_at_once():
            await limit.wait_to_enter()
        try:
            if not plan.is_essential:
                return await self._run(call, plan)
            with essential_writes():
                return await self._run(call, plan)
        finally:
            limit.leave()

    def _run(self, call: Call, plan: Plan) -> Awaitable[Reply]:
        headers = call.request.headers
        is_plain = "prefer" not in headers and "idempotency-key" not in headers
        # Callers with no token cannot be told apart, so nothing is kept for one to fetch later.
        if is_plain or call.caller.kind == "unknown" or plan.ignores_retry_headers:
            return carry_out(self._store, plan)
        if call.action.type == "request" and _RESPOND_ASYNC.search(headers.get("prefer", "")):
            return self._defer(call, plan)
        return self._carry_out(call, plan)

    async def _defer(self, call: Call, plan: Plan) -> Reply:
        with self._async_calls.counting(call):
            return await self._carry_out(call, self._async_calls.defer(call, plan))

    def _carry_out(self, call: Call, plan: Plan) -> Awaitable[Reply]:
        headers = call.request.headers
        if headers.get("idempotency-key") and call.request.method == "POST":
            return self._idempotency.run_once(call, plan, headers["idempotency-key"])
        return carry_out(self._store, plan)
