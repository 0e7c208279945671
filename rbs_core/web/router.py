"""The server's application, which hands each request to the route that takes it."""

from collections.abc import Awaitable

from rbs_core.gateway.core import Core
from rbs_core.gateway.features import Features
from rbs_core.model.errors import MethodNotAllowed, NoRoute
from rbs_core.web.action_route import ACTION_PATH, ActionRoute
from rbs_core.web.declared_routes import ServedRoute
from rbs_core.web.protocol.exchange import Exchange
from rbs_core.web.replies import OPEN_TO_BROWSERS, send_preflight, send_refusal

_METHODS_OF_ACTIONS = "GET, POST"


class Router:
    """Serves the action route, and then the routes that the features declare. The first that fits a request wins."""

    def __init__(self, core: Core) -> None:
        self._actions = ActionRoute(core)
        self._routes = [ServedRoute(core, route) for route in core.get(Features).routes]

    def serve(self, exchange: Exchange) -> Awaitable[None]:
        """Answers one request."""
        method, path = exchange.method, exchange.path
        if method == "OPTIONS" and path.startswith(OPEN_TO_BROWSERS):
            return send_preflight(exchange, self._preflight_methods(path))
        if action_path := ACTION_PATH.fullmatch(path):
            return self._actions.serve(exchange, action_path)
        for route in self._routes:
            if route.allows(method) and route.matches(path):
                return route.serve(exchange)
        if allowed := self._declared_methods(path):
            return send_refusal(exchange, MethodNotAllowed(method, allowed))
        return send_refusal(
            exchange, NoRoute("there is no such route; actions go to /user/action/{projectId}/{action}")
        )

    def _preflight_methods(self, path: str) -> str:
        """A path that no route has passes its preflight too, so that a page can read the 404."""
        declared = "" if ACTION_PATH.fullmatch(path) else self._declared_methods(path)
        return declared or _METHODS_OF_ACTIONS

    def _declared_methods(self, path: str) -> str:
        methods = (method for route in self._routes if route.matches(path) for method in route.methods)
        return ", ".join(dict.fromkeys(methods))
