"""Plans a call of one of core's own actions: finds its handler, validates its payload, and wraps its result."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import msgspec

from rbs_core.config.errors import suggestion
from rbs_core.gateway.actions import CoreAction, FromCache, Payload
from rbs_core.gateway.core import Core
from rbs_core.gateway.plans import Commit, Plan
from rbs_core.model import integers
from rbs_core.model.action import CORE
from rbs_core.model.errors import BadRequest, Failure, NoReceiver, quoted
from rbs_core.model.reply import Element, Reply
from rbs_core.project.call import Call
from rbs_core.storage.transaction import Transaction

_CORE_ALONE = (CORE,)


class CorePlanner:
    """The Planner for core's own actions."""

    def __init__(self, core: Core, actions: Mapping[str, CoreAction]) -> None:
        self._core = core
        self._actions = actions
        self._now = core.now

    def plan(self, call: Call) -> Plan:
        """Refuses an unknown action or a bad payload. The handler runs only when the plan does."""
        name = call.action.name
        action = self._actions.get(name)
        if action is None:
            raise NoReceiver(f"core has no action {name}{suggestion(name, self._actions, cutoff=0.9)}")
        if action.template_key and getattr(call.project.template, action.template_key) is None:
            raise NoReceiver(f"this project has no {name}, as its template lacks the key {action.template_key}")
        if (target := call.request.target_service_id) and target != CORE:
            raise NoReceiver(f"{name} goes to core alone, and targetServiceId names {quoted(target)}")
        try:
            payload = integers.convert(call.payload, action.payload)
        except msgspec.ValidationError as error:
            raise BadRequest(f"bad payload: {str(error)[:500]}") from None
        run = partial(self._run, action, call, payload)
        goes_in_steps = action.ends_in_commit and action.goes_in_steps(payload)
        return Plan(
            _CORE_ALONE, run, action.ends_in_commit, goes_in_steps, action.ignores_retry_headers, action.is_essential
        )

    async def _run(self, action: CoreAction, call: Call, payload: Payload) -> Reply | Commit[Reply]:
        started_at = self._now()
        try:
            result = await action.handler(self._core, call, payload)
        except Failure as failure:
            return self._reply(Element.of_failure(CORE, failure), call, started_at)
        if type(result) is Commit:
            return Commit(result.keys, partial(self._decide, result, call, started_at), result.size)
        if type(result) is FromCache:
            return self._reply(Element.of_result(CORE, result.response), call, started_at, is_from_cache=True)
        return self._reply(Element.of_result(CORE, result), call, started_at)

    def _decide(self, commit: Commit[Any], call: Call, started_at: int, transaction: Transaction) -> Reply:
        try:
            return self._reply(Element.of_result(CORE, commit.decide(transaction)), call, started_at)
        except Failure as failure:
            transaction.undo()
            return self._reply(Element.of_failure(CORE, failure), call, started_at)

    def _reply(self, element: Element, call: Call, started_at: int, is_from_cache: bool = False) -> Reply:
        element.set_durations(call.request.received_at, started_at, self._now())
        return Reply([element], is_from_cache=is_from_cache)
