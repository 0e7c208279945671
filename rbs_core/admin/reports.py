"""What the console and /metrics show of the services."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from rbs_core.gateway.core import Core
from rbs_core.model.clock import iso_time
from rbs_core.project.project import Project
from rbs_core.services.connected.pool import InstancePool
from rbs_core.services.events import deliveries
from rbs_core.services.events.availability import OUTAGES

# Counting stops here.
MAX_COUNT = 100_000


class ServiceStatus(Struct, rename="camel"):
    """How one installed service is doing."""

    service_id: Annotated[str, Meta(description="The service's id.")]
    instances: Annotated[int, Meta(description="How many of its instances are connected.")]
    backlog: Annotated[int, Meta(description="How many deliveries are waiting or under way, up to 100,000.")]
    dead_letters: Annotated[int, Meta(description="How many dead letters it has, up to 100,000.")]
    probed_since: (
        Annotated[str, Meta(description="Only while it is down and being probed: when deliveries began to fail.")]
        | UnsetType
    ) = UNSET

    @property
    def is_probed(self) -> bool:
        return self.probed_since is not UNSET


async def service_statuses(core: Core, project: Project) -> list[ServiceStatus]:
    """The status of each service that is installed in the project."""
    store, pool = core.store, core.get(InstancePool)
    statuses = []
    for name in project.services:
        queued = await store.count(deliveries.queue_of(project.id, name), "", "~", MAX_COUNT)
        parked = await store.count(deliveries.parking_of(project.id, name), "", "~", MAX_COUNT)
        dead = await store.count(deliveries.dead_letters_of(project.id), f"{name} ", f"{name}!", MAX_COUNT)
        instances = await pool.instances_of(project.id, name)
        outage = await OUTAGES.read(store, OUTAGES.key(project.id, name))
        probed_since = iso_time(outage.since) if outage else UNSET
        statuses.append(ServiceStatus(name, len(instances), min(queued + parked, MAX_COUNT), dead, probed_since))
    return statuses
