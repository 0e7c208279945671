"""Tells a service when it is installed, given other parameters, or uninstalled, once for the whole cluster."""

from functools import partial

import msgspec
from msgspec import Struct

from rbs_core.concurrency.tasks import map_in_steps
from rbs_core.gateway.core import Core
from rbs_core.gateway.projects import Projects
from rbs_core.model.action import CORE
from rbs_core.project.masks import HIDDEN
from rbs_core.project.project import Project
from rbs_core.project.services import Service
from rbs_core.services.events.deliveries import ORDERING_KEYS
from rbs_core.services.events.parameters import ParameterCipher
from rbs_core.services.events.queues import EventQueues
from rbs_core.storage.tables import Table
from rbs_core.storage.transaction import Transaction

INSTALL = f"{CORE}.event.INSTALL"
UNINSTALL = f"{CORE}.event.UNINSTALL"

_UNINSTALLED = ""


class Installations(Struct):
    """The services that one project has ever had. Its key is the project's id."""

    # By service id, a keyed hash of its parameters, which is empty once it is uninstalled.
    digests: dict[str, str]


INSTALLATIONS = Table("installations", Installations)


async def apply_installations(core: Core) -> None:
    """After a reload, queues the life cycle events, and runs a worker for each service that may be owed events."""
    events, projects = core.get(EventQueues), core.get(Projects).configuration.projects.values()
    # The workers get the new handlers and parameters first, as INSTALL must go to those.
    await events.deliver_to((project.id, service) for project in projects for service in project.services.values())
    owed = zip(projects, await map_in_steps(partial(_store_installations, core), projects), strict=True)
    await events.deliver_to((project.id, service) for project, services in owed for service in services)


async def _store_installations(core: Core, project: Project) -> list[Service]:
    """Gives the services that the project has or ever had, and that still have a manifest."""
    events, cipher = core.get(EventQueues), core.get(ParameterCipher)
    key = INSTALLATIONS.key(project.id)
    known = project.services | project.absent_services
    digests = {service_id: cipher.digests(service) for service_id, service in project.services.items()}
    ordering_keys = {service_id: ORDERING_KEYS.key(project.id, service_id) for service_id in known}

    def tell(transaction: Transaction, service: Service) -> None:
        payload: dict[str, object] = {"projectId": project.id, "serviceId": service.id}
        is_installed = service.id in project.services
        if is_installed:
            payload["parameters"] = dict.fromkeys(service.parameters, HIDDEN)
        events.add(
            transaction,
            project.id,
            service.id,
            INSTALL if is_installed else UNINSTALL,
            msgspec.json.encode(payload),
            ordering_key=ordering_keys[service.id],
            sealed_parameters=cipher.seal(project.id, service) if is_installed else b"",
        )

    def decide(transaction: Transaction) -> list[Service]:
        stored = INSTALLATIONS.get(transaction, key)
        before = stored.digests if stored else {}
        after = dict.fromkeys(before, _UNINSTALLED) | {service_id: each[0] for service_id, each in digests.items()}
        services = [known[service_id] for service_id in after if service_id in known]
        for service in services:
            has_changed = before.get(service.id) not in digests.get(service.id, [_UNINSTALLED])
            if has_changed and service.manifest.life_cycle_events:
                tell(transaction, service)
        if after != before:
            INSTALLATIONS.put(transaction, Installations(after), key)
        return services

    return await core.store.commit([key, *ordering_keys.values()], decide)
