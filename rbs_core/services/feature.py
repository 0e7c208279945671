"""What the services package adds to the server."""

import asyncio
import math

from rbs_core.concurrency.periodic import PeriodicTask
from rbs_core.gateway import protocols
from rbs_core.gateway.core import Component, Core
from rbs_core.gateway.features import SHUTDOWN_SECONDS, Feature
from rbs_core.gateway.projects import Projects
from rbs_core.gateway.protocols import Endpoint
from rbs_core.gateway.routes import SocketRoute
from rbs_core.services.connected.pool import SERVICE_CONNECT, InstancePool
from rbs_core.services.connected.registry import INSTANCES
from rbs_core.services.events.availability import OUTAGES
from rbs_core.services.events.clock_changes import LATEST_TIME, ClockChanges
from rbs_core.services.events.dead_letters import (
    delete_dead_letter,
    list_dead_letters,
    retry_all_dead_letters,
    retry_dead_letter,
)
from rbs_core.services.events.delayed_pushes import DELAYED_PUSHES, send_due_pushes
from rbs_core.services.events.deliveries import DEAD_LETTERS, DELIVERIES, ORDERING_KEYS
from rbs_core.services.events.installations import INSTALL, INSTALLATIONS, UNINSTALL, apply_installations
from rbs_core.services.events.parameters import ParameterCipher
from rbs_core.services.events.queues import EventQueues
from rbs_core.services.migrations import MIGRATIONS
from rbs_core.services.requests import Requests
from rbs_core.services.routing import Routing
from rbs_core.services.transport import Transport
from rbs_core.services.usage import USAGE, Usage, get_usage


def _instance_endpoint(core: Core) -> Endpoint:
    return Endpoint(core.get(protocols.Authenticator).identify, core.get(InstancePool).admit)


async def _drain(core: Core) -> None:
    await asyncio.gather(core.get(EventQueues).stop(), core.get(InstancePool).finish(SHUTDOWN_SECONDS))


async def _stop(core: Core) -> None:
    await core.get(InstancePool).store_changes()
    await core.get(Usage).flush()
    await core.get(Transport).close_idle(seconds_early=math.inf)


FEATURE = Feature(
    actions=[get_usage, list_dead_letters, retry_dead_letter, retry_all_dead_letters, delete_dead_letter],
    events=[INSTALL, UNINSTALL],
    routes=[SocketRoute("/service/socket", SERVICE_CONNECT, "service", _instance_endpoint)],
    tables=[
        DELIVERIES,
        ORDERING_KEYS,
        DEAD_LETTERS,
        DELAYED_PUSHES,
        LATEST_TIME,
        INSTALLATIONS,
        INSTANCES,
        OUTAGES,
        USAGE,
    ],
    migrations=MIGRATIONS,
    components=[
        Component(Usage, lambda core: Usage(core.store, core.node.id)),
        Component(InstancePool, lambda core: InstancePool(core.store, core.signals, core.node, core.get(Projects))),
        Component(Transport, lambda core: Transport(core.get(InstancePool))),
        Component(ClockChanges, lambda core: ClockChanges(core.store, core.node)),
        Component(ParameterCipher, lambda core: ParameterCipher(core.secrets)),
        Component(EventQueues, EventQueues),
        Component(protocols.Events, lambda core: core.get(EventQueues)),
        Component(Requests, Requests),
        Component(protocols.Planner, Routing),
    ],
    tasks=[
        PeriodicTask(lambda core: core.get(InstancePool).maintain(), every_seconds=0.5),
        PeriodicTask(lambda core: core.get(EventQueues).poll(), every_seconds=1),
        PeriodicTask(lambda core: core.get(EventQueues).check_clock(), every_seconds=1),
        PeriodicTask(lambda core: core.get(Usage).flush(), every_seconds=2),
        PeriodicTask(lambda core: core.get(Transport).close_idle(), every_seconds=2),
        PeriodicTask(send_due_pushes, every_seconds=0.5, leader_only=True),
    ],
    on_reload=lambda core: core.get(InstancePool).review(),
    after_reload=apply_installations,
    on_drain=_drain,
    on_stop=_stop,
)
