"""Serves each kind of route that a feature may declare: JsonRoute, RedirectRoute, SocketRoute and AsgiRoute."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from starlette.routing import compile_path

from rbs_core.gateway.core import Core
from rbs_core.gateway.pipeline import Gateway
from rbs_core.gateway.protocols import Endpoint
from rbs_core.gateway.routes import AsgiRoute, JsonRoute, RedirectRoute, RefusedByRedirect, Route, SocketRoute
from rbs_core.model.errors import InternalError, Refusal
from rbs_core.web.protocol.calls import Application
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.protocol.handshake import Handshake
from rbs_core.web.protocol.streaming import ClientGone, Stream
from rbs_core.web.protocol.websocket import OpenSockets
from rbs_core.web.replies import cors_lines, send_json, send_redirect, send_refusal
from rbs_core.web.wire import NO_QUERY, RequestParser, read_query

logger = logging.getLogger(__name__)


class ServedRoute:
    """A declared route, as the router needs it: which requests it takes, and how to answer them."""

    def __init__(self, core: Core, route: Route) -> None:
        self._core = core
        self._parser = core.get(RequestParser)
        self._pattern, _, self._convertors = compile_path(route.path)
        self.methods: Sequence[str] = route.methods if isinstance(route, AsgiRoute) else ("GET",)
        self.serve: Application
        match route:
            case JsonRoute():
                self.serve = partial(self._serve_json, route)
            case RedirectRoute():
                self.serve = partial(self._serve_redirect, route)
            case SocketRoute():
                self.serve = partial(self._serve_socket, route, route.endpoint(core))
            case AsgiRoute():
                self.serve = partial(self._serve_asgi, route)

    def matches(self, path: str) -> bool:
        return self._pattern.fullmatch(path) is not None

    def allows(self, method: str) -> bool:
        return method in self.methods or (method == "HEAD" and "GET" in self.methods)

    def _parameters_in(self, path: str) -> dict[str, Any]:
        """The value of each name in the route's path. `path` must match."""
        found = self._pattern.fullmatch(path)
        assert found is not None
        return {name: self._convertors[name].convert(text) for name, text in found.groupdict().items()}

    async def _serve_json(self, route: JsonRoute, exchange: Exchange) -> None:
        query = read_query(exchange.query)
        request = self._parser.parse(exchange, query, action_name=route.action_name)
        try:
            response = await self._core.get(Gateway).enter(request, partial(route.endpoint, self._core, request, query))
        except Refusal as refusal:
            await send_refusal(exchange, refusal)
        else:
            await send_json(exchange, response)

    async def _serve_redirect(self, route: RedirectRoute, exchange: Exchange) -> None:
        # The query comes from another site, and so says nothing of the caller.
        request = self._parser.parse(exchange, NO_QUERY, action_name=route.action_name)
        parameters = {**read_query(exchange.query), **self._parameters_in(exchange.path)}
        try:
            url = await self._core.get(Gateway).enter(request, partial(route.endpoint, self._core, request, parameters))
        except RefusedByRedirect as refusal:
            await send_redirect(exchange, refusal.url)
        except Refusal as refusal:
            await send_refusal(exchange, refusal)
        else:
            await send_redirect(exchange, url)

    async def _serve_socket(self, route: SocketRoute, endpoint: Endpoint, exchange: Exchange) -> None:
        """Until the socket opens, this is a request like any other, with the same refusals."""
        request = self._parser.parse(exchange, read_query(exchange.query), route.token_kind, "", route.action_name)
        handshake = Handshake(exchange, self._core.get(OpenSockets))

        def read_endpoint() -> Endpoint:
            handshake.check()
            return endpoint

        try:
            session = await self._core.get(Gateway).enter(request, read_endpoint)
        except Refusal as refusal:
            await send_refusal(exchange, refusal)
        else:
            handshake.accept(session)

    async def _serve_asgi(self, route: AsgiRoute, exchange: Exchange) -> None:
        stream = Stream(exchange, cors_lines(exchange))
        # Features lie beneath this layer, so they could not read a token or an address themselves.
        request = self._parser.parse(exchange, read_query(exchange.query))
        scope = stream.scope(path_params=self._parameters_in(exchange.path), state={"request": request})

        async def fail(refusal: Refusal) -> None:
            if exchange.has_reply_begun:
                stream.abort()
            else:
                await send_refusal(exchange, refusal)

        try:
            await route.app(self._core, scope, exchange.receive if route.holds_body else stream.receive, stream.send)
        except ClientGone:
            pass
        except Refusal as refusal:
            await fail(refusal)
        except Exception:
            logger.exception("The route %s failed, in the request %s.", route.path, request.id)
            await fail(InternalError())
