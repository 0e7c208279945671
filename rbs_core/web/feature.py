"""What the web package adds to the server."""

from functools import partial

from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.model.errors import Overloaded
from rbs_core.telemetry.metrics import Metrics
from rbs_core.web import client_bundles, operator_routes
from rbs_core.web.protocol.capacity import Capacity
from rbs_core.web.protocol.limits import HttpLimits, WebSocketLimits
from rbs_core.web.protocol.websocket import OpenSockets
from rbs_core.web.router import Router
from rbs_core.web.wire import RequestParser


def _capacity(core: Core) -> Capacity:
    count_refusal = partial(core.get(Metrics).observe, None, "", Overloaded.status, 0)
    return Capacity(core.limits(HttpLimits), count_refusal, operator_routes.NEVER_SHED)


def _open_sockets(core: Core) -> OpenSockets:
    sockets = OpenSockets(core.limits(WebSocketLimits))
    core.get(Metrics).gauges["sockets"] = sockets.count_open
    return sockets


async def _close_sockets(core: Core) -> None:
    core.get(OpenSockets).close_all(also_services=True)


FEATURE = Feature(
    routes=[*operator_routes.ROUTES, *client_bundles.ROUTES],
    components=[
        Component(RequestParser, lambda core: RequestParser(core.settings.trusted_proxies, core.now)),
        Component(Router, Router),
        Component(Capacity, _capacity),
        Component(OpenSockets, _open_sockets),
    ],
    on_stop=_close_sockets,
)
