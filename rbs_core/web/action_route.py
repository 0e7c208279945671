"""The route that takes actions. It is a plain ASGI callable, as Starlette's objects would cost a third of its rate."""

import re

from starlette.types import Receive, Scope, Send

from rbs_core.gateway.core import Core
from rbs_core.gateway.pipeline import Gateway
from rbs_core.model.action import Action, parse_action
from rbs_core.model.errors import BadRequest, Refusal
from rbs_core.web.replies import Replier
from rbs_core.web.wire import decode_base64, read_body, read_query, read_request

ACTION_PATH = re.compile(r"/(user|service|admin)/action(?:/([^/]+)/(.*)|(?<!admin/action)/?)", re.DOTALL)


class ActionRoute:
    """Reads an action from a request, sends it through the gateway, and writes the reply."""

    def __init__(self, core: Core) -> None:
        self._gateway = core.get(Gateway)
        self._trusted_proxies = core.settings.trusted_proxies
        self._now = core.now

    async def __call__(self, path: re.Match[str], scope: Scope, receive: Receive, send: Send) -> None:
        query = read_query(scope)
        request = read_request(scope, query, self._trusted_proxies, self._now())
        request.route, project_id, action_name = path.groups()  # type: ignore[assignment]
        request.method = scope["method"]
        request.project_id = project_id or ""
        request.action_name = action_name or query.get("action", "")

        async def read_payload(action: Action) -> bytes:
            if action.type == "get" and (request.method != "POST" or "data" in query):
                return decode_base64(query.get("data", ""), "data")
            body = await read_body(request, receive)
            if not body and query.get("data"):
                raise BadRequest(f"?data= is only for gets; the payload of {action.name} goes in the body")
            return body

        replier = Replier(scope, send, request.id)
        try:
            reply = await self._gateway.send(request, read_payload)
        except Refusal as refusal:
            await replier.refusal(refusal)
        else:
            await replier.action(reply, is_get=parse_action(request.action_name).type == "get")
