"""The route that takes actions. It uses the exchange itself, as ASGI's messages would cost a fifth of its rate."""

import re
from functools import partial

from rbs_core.gateway.core import Core
from rbs_core.gateway.pipeline import Gateway
from rbs_core.model.action import Action
from rbs_core.model.errors import BadRequest, Refusal
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.replies import send_refusal, send_reply
from rbs_core.web.wire import NO_QUERY, Query, RequestParser, decode_base64, read_body, read_query

ACTION_PATH = re.compile(r"/(user|service|admin)/action(?:/([^/]+)/(.*)|(?<!admin/action)/?)", re.DOTALL)


class ActionRoute:
    """Reads an action from a request, sends it through the gateway, and writes the reply."""

    def __init__(self, core: Core) -> None:
        self._gateway = core.get(Gateway)
        self._parser = core.get(RequestParser)

    async def serve(self, exchange: Exchange, path: re.Match[str]) -> None:
        """`path` is the match of ACTION_PATH."""
        query = read_query(exchange.query) if exchange.query else NO_QUERY
        request = self._parser.parse(exchange, query, *path.groups(""))
        request.action_name = request.action_name or query.get("action", "")
        body = exchange.small_body() if exchange.method == "POST" and "data" not in query else None
        try:
            reply = await self._gateway.send(request, partial(_read_payload, exchange, query) if body is None else body)
        except Refusal as refusal:
            await send_refusal(exchange, refusal)
        else:
            await send_reply(exchange, reply, request.action_name)


async def _read_payload(exchange: Exchange, query: Query, action: Action) -> bytes:
    if action.type == "get" and (exchange.method != "POST" or "data" in query):
        return decode_base64(query.get("data", ""), "data")
    body = await read_body(exchange)
    if not body and query.get("data"):
        raise BadRequest(f"?data= is only for gets; the payload of {action.name} goes in the body")
    return body
