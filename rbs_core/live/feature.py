"""What the live package adds to the server."""

from functools import partial

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.gateway import protocols
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import Feature
from rbs_core.gateway.protocols import Endpoint
from rbs_core.gateway.routes import SocketRoute
from rbs_core.live.audience import AudienceLimits
from rbs_core.live.feed import ChangeFeed
from rbs_core.live.quota import WatchLimits, WatchQuota
from rbs_core.live.socket import WATCH, LiveSocket
from rbs_core.sockets.hub import CONNECT, Hub


def _endpoint(core: Core) -> Endpoint:
    return core.get(Hub).endpoint(core.get(protocols.Authenticator), partial(LiveSocket, core))


FEATURE = Feature(
    routes=[SocketRoute("/live", CONNECT, "user", _endpoint)],
    permissions=[WATCH],
    components=[
        Component(ChangeFeed, lambda core: ChangeFeed(core.store, core.signals, core.limits(AudienceLimits))),
        Component(WatchQuota, lambda core: WatchQuota(core.limits(WatchLimits).max_documents_in_a_process)),
    ],
    tasks=[PeriodicTask(lambda core: core.get(ChangeFeed).follow(), every_seconds=0.5)],
)
